"""Replaces a passage of a Word document in place. It may be a table's rows, which can so be added and removed."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from lxml import etree
from markdown_it import MarkdownIt

from sidekick_core.documents.office import RELATION_ID, Package
from sidekick_core.documents.text_edits import not_once
from sidekick_core.documents.word.numbering import W, numbers, without_numbers
from sidekick_core.documents.word.paragraphs import Wanted, letters_of, like, replace_paragraphs, rewrite, text_of
from sidekick_core.errors import SidekickError

_BLOCK_MARK = re.compile(r"^\s*(?:#{1,6}|[-*+]|\d{1,3}\.)\s+")
_PARAGRAPH_END = "\u2029"
_EMPHASES = {"strong": "b", "em": "i"}


def edited_word_file(data: bytes, name: str, old: str, new: str) -> bytes:
    """`old` and `new` are plain text, or the Markdown that the document is read as."""
    package = Package(data)
    parts = [package.main, *package.related(package.main, "header", "footer", "footnotes", "endnotes").values()]
    # A text box is stored twice, the second time for old versions of Word.
    stories = [
        (part, is_spare, [each for each in package.xml(part).iter("{*}p") if _is_spare(each) == is_spare])
        for part in parts
        for is_spare in (False, True)
    ]
    labels = set(numbers(package).values())
    readings = [(old, new, False), (old, new, True)]
    if (unnumbered := without_numbers(old, labels)) != old:  # Word puts those numbers there itself
        readings.insert(1, (unnumbered, without_numbers(new, labels), True))
    for reading in readings:
        old, new, is_markdown = reading
        words = ("\n".join(line.text for line in _parsed(old, old)) if is_markdown else old).split()
        # A bar is the edge of a cell, so that | 20 | is not found in one that holds 200.
        start = r"(?<![^\u2029])[^\S\u2029]*" if is_markdown and old.strip().startswith("|") else ""
        end = r"(?=[^\S\u2029]*(?:\u2029|$))" if is_markdown and old.strip().endswith("|") else ""
        pattern = re.compile(start + (r"\s+".join(map(re.escape, words)) or "(?!)") + end)
        found = [
            (part, is_spare, paragraphs, match)
            for part, is_spare, paragraphs in stories
            for match in pattern.finditer(_PARAGRAPH_END.join(map(text_of, paragraphs)))
        ]
        if places := [part for part, is_spare, *_ in found if not is_spare]:
            break
    # The first page, and odd and even pages, often repeat one header.
    is_repeated_margin = package.main not in places and len(set(places)) == len(places) > 0
    if len(places) != 1 and not is_repeated_margin:
        if re.search(r"\[(?:Comment|Inserted|Deleted|Moved)\b", old):
            raise SidekickError("Give the passage without the bracketed comments and tracked changes.")
        raise not_once(len(places), name)
    new = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "", new)
    controls = {each: letters_of(each) for part in parts for each in package.xml(part).iter(W + "sdt")}
    for part, _, paragraphs, match in found:
        links = {link: letters_of(link) for link in package.xml(part).iter("{*}hyperlink")}
        _replace(paragraphs, match, old, new, is_markdown)
        _follow_links(links, package.relations(part))
    _follow_bindings(controls, package)
    return package.saved()


def _is_spare(paragraph: Any) -> bool:
    return next(paragraph.iterancestors("{*}Fallback"), None) is not None


def _parsed(markdown: str, old: str, *, keeps_marks: int = 0) -> list[Wanted]:
    """Its lines and table cells without their Markdown, but for the number or bullet of the first `keeps_marks`."""
    lines: list[Wanted] = []
    parser = MarkdownIt("commonmark", {"html": False}).disable("backticks")
    has_list_in_cell = re.search(r"(?:\||<br>) *\* ", old)
    for line in filter(str.strip, markdown.splitlines()):
        is_row = "|" in line and _is_row(old)
        for cell in (piece for whole in (_cells(line) if is_row else [line]) for piece in whole.split("<br>")):
            text, emphases, opened, address = "", [], {}, ""
            source = cell if is_row or len(lines) < keeps_marks else _BLOCK_MARK.sub("", cell)
            source = re.sub(r"^\s*[*+-] ", "", source) if has_list_in_cell else source
            for token in parser.parseInline(source.strip())[0].children or ():
                kind, _, edge = token.type.partition("_")
                text += token.content
                if kind in _EMPHASES and edge == "open":
                    opened[kind] = len(text)
                elif kind in _EMPHASES:
                    emphases.append((_EMPHASES[kind], opened[kind], len(text)))
                elif kind == "link" and edge == "open":
                    address = str(token.attrs["href"])
                elif kind == "link" and address not in old and not text.endswith(address.removeprefix("mailto:")):
                    text += f" ({address})"
            lines.append(Wanted(text, tuple(emphases)))
    return lines


def _cells(line: str) -> list[str]:
    is_rule = re.fullmatch(r"[\s|:-]*-[\s|:-]*", line)
    return [] if is_rule else re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))


def _is_row(markdown: str) -> bool:
    return markdown.strip().startswith("|") or markdown.strip().endswith("|")


def _replace(paragraphs: list[Any], match: re.Match[str], old: str, new: str, is_markdown: bool) -> None:
    before, after = match.string[: match.start()], match.string[match.end() :]
    first = before.count(_PARAGRAPH_END)
    touched = paragraphs[first : first + match[0].count(_PARAGRAPH_END) + 1]
    if _is_row(old) and _replace_rows(touched, old, new):
        return
    head, tail = before.rpartition(_PARAGRAPH_END)[2], after.partition(_PARAGRAPH_END)[0]
    # The match leaves out spaces at the edges, so only a change in those is carried over.
    if not new.strip():
        head = head.removesuffix(" ") if old[0] == " " and not new else head
        tail = tail.removeprefix(" ") if old[-1] == " " and not (new and old[0] != " ") else tail
    else:
        head = f"{head} " if head and new[0] == " " != old[0] else head
        tail = f" {tail}" if tail and new[-1] == " " != old[-1] else tail
    blocks = re.split(r"\n\s*\n" if "\n" in match[0] else r"\n", new.strip())
    # What would be Markdown in an `old` that stands in the document letter for letter is the author's own typing.
    has_typed_marks = not is_markdown and any(map(_BLOCK_MARK.match, old.splitlines()))
    as_markdown = " ".join(line.text for line in _parsed(old, old, keeps_marks=len(old)))
    is_literal = not is_markdown and not _is_row(old) and as_markdown.split() != old.split()
    wanted = []
    for number, block in enumerate(blocks):
        kept = len(block) if has_typed_marks else not is_markdown and not number
        wanted += [Wanted(block)] if is_literal else _joined(_parsed(block, old, keeps_marks=kept), "\n" in block)
    wanted = wanted or [Wanted("")]
    wanted[0] = Wanted(head + wanted[0].text, _shifted(wanted[0], len(head)))
    wanted[-1] = wanted[-1]._replace(text=wanted[-1].text + tail)
    if len({each.getparent() for each in touched}) > 1 or _is_row(old):
        _replace_in_cells(touched, wanted)
    else:
        replace_paragraphs([each for each in touched if text_of(each).strip()], wanted)


def _shifted(line: Wanted, by: int) -> tuple[tuple[str, int, int], ...]:
    return tuple((tag, start + by, end + by) for tag, start, end in line.emphases)


def _joined(lines: list[Wanted], as_one: bool) -> list[Wanted]:
    if not as_one or not lines:
        return lines
    whole = lines[0]
    for line in lines[1:]:
        whole = Wanted(f"{whole.text}\n{line.text}", whole.emphases + _shifted(line, len(whole.text) + 1))
    return [whole]


def _replace_in_cells(paragraphs: list[Any], wanted: list[Wanted]) -> None:
    if len(paragraphs) != len(wanted):
        raise SidekickError(
            "The new text has more or fewer cells than the old. To add or remove rows of a table, give whole rows, "
            "each as | one | two |."
        )
    for paragraph, line in zip(paragraphs, wanted, strict=True):
        rewrite(paragraph, line)


def _replace_rows(touched: list[Any], old: str, new: str) -> bool:
    """Changes, adds and removes whole rows. False, with nothing changed, if that is not what was asked."""
    found = (next(paragraph.iterancestors("{*}tr"), None) for paragraph in touched if text_of(paragraph).strip())
    rows: list[Any] = list(dict.fromkeys(found))
    olds, news = ([tuple(map(str.strip, _cells(line))) for line in text.splitlines()] for text in (old, new))
    olds, news = list(filter(any, olds)), list(filter(any, news))
    if None in rows or len(rows) != len(olds):
        return False
    changes = []  # each: the row whose look it has, its cells or None to remove it, and where a copy of the row goes
    for change, start, end, new_start, new_end in SequenceMatcher(None, olds, news, False).get_opcodes():
        for index, cells in zip_longest(range(start, end), news[new_start:new_end]) if change != "equal" else ():
            if index is not None and len(olds[index]) != len(_columns(rows[index])):
                return False
            changes.append((rows[index], cells, None) if index is not None else _new_row(rows, end, cells))
    if any(cells and len(cells) != len(_columns(row)) for row, cells, _ in changes):
        return False
    for model, cells, put in reversed([change for change in changes if change[1]]):
        if put:
            put(row := like(model))
        for cell, markdown in zip(_columns(row if put else model), cells, strict=True):
            if cell is not None:
                wanted = _parsed(markdown, old, keeps_marks=len(markdown))
                if put and any(line.emphases for line in wanted):
                    etree.strip_elements(cell, W + "b", W + "i")
                paragraphs = cell.xpath("*[local-name()='p'] | *[local-name()='sdt']/*/*[local-name()='p']")
                replace_paragraphs([each for each in paragraphs if text_of(each).strip()] or paragraphs[:1], wanted)
            elif markdown:
                raise SidekickError(f"“{markdown}” would be hidden inside a merged cell. Leave that column empty.")
    for row in (row for row, cells, _ in changes if not cells):
        _remove_row(row)
    return True


def _new_row(rows: list[Any], before: int, cells: tuple[str, ...]) -> tuple[Any, Any, Callable[[Any], None]]:
    """It looks like the row above it, unless that is the table's first, which is often a heading."""
    place = rows[before - 1] if before else rows[0].getprevious()  # a table begins with its properties
    if place is None:  # the row is in a repeating section
        return rows[0], cells, rows[0].addprevious
    above, below = list(place.itersiblings("{*}tr", preceding=True)), next(place.itersiblings("{*}tr"), place)
    return place if above else below, cells, place.addnext


def _columns(row: Any) -> list[Any]:
    """Its cells, and None for each further column that a merged one spans."""
    columns = []
    for cell in (each for each in row.iter("{*}tc") if next(each.iterancestors("{*}tr")) is row):
        span = cell.find(f"{W}tcPr/{W}gridSpan")
        columns += [cell] + [None] * (0 if span is None else int(span.get(W + "val")) - 1)
    return columns


def _remove_row(row: Any) -> None:
    if row.find(f".//{W}vMerge[@{W}val='restart']") is not None:
        raise SidekickError("That row begins a cell that is merged with those below it, so it cannot be removed alone.")
    table = next(row.iterancestors("{*}tbl"))
    gone = row if len(table.findall(".//{*}tr")) > 1 else table
    gone.getparent().remove(gone)


def _follow_bindings(controls: dict[Any, str], package: Package) -> None:
    """A content control can show a stored value, such as the title, which Word would put back on opening."""
    stores = [*package.related("", "core-properties", "extended-properties").values()]
    stores += package.related(package.main, "customXml").values()
    bindings = {each: binding for each in controls if (binding := each.find(W + "sdtPr/{*}dataBinding")) is not None}
    for control in [each for each, was in controls.items() if letters_of(each) != was]:
        etree.strip_elements(control, W + "showingPlcHdr")
        if (binding := bindings.get(control)) is None:
            continue
        now, path = letters_of(control), binding.get(W + "xpath")
        spaces = dict(re.findall(r"xmlns:(\w+)=['\"]([^'\"]+)", binding.get(W + "prefixMappings", "")))
        nodes = [node for store in stores for node in package.xml(store).xpath(path, namespaces=spaces)]
        if len(nodes) != 1 or not etree.iselement(nodes[0]) or nodes[0].text not in (controls[control], None):
            binding.getparent().remove(binding)  # it is stored in another form, as a date is
            continue
        nodes[0].text = now
        for twin in (each for each, other in bindings.items() if other.attrib == binding.attrib):
            for number, text in enumerate(twin.iter(W + "t") if twin is not control else ()):
                text.text = "" if number else now


def _follow_links(links: dict[Any, str], relations: list[Any]) -> None:
    """A link that spells out its address must not go on leading to the old one."""
    by_id = {relation.get("Id"): relation for relation in relations}
    for link, was in links.items():
        relation, now = by_id.get(link.get(RELATION_ID)), letters_of(link).strip()
        if relation is not None and "." in was and "." in now and " " not in now:
            relation.set("Target", relation.get("Target").replace(was.strip(), now))
