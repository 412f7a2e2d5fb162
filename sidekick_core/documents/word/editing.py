"""Replaces a passage of a Word document in place. Words that stay keep their runs, and so their formatting."""

import copy
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from sidekick_core.documents.office import KEEP_SPACES, RELATION_ID, Package, element, tag_of
from sidekick_core.documents.text_edits import not_once, shared_start
from sidekick_core.errors import SidekickError

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_TEXT = ("drawing", "pict", "object", "AlternateContent", "sectPr", "footnoteReference", "endnoteReference")
_NOT_COPIED = (*_NOT_TEXT, "bookmarkStart", "bookmarkEnd", "commentRangeStart", "commentRangeEnd", "commentReference")
_BLOCK_MARK = re.compile(r"^\s*(?:#{1,6}|[-*+]|\d{1,3}\.)\s+")
_PARAGRAPH_END = "\u2029"
_EMPHASES = {"strong": "b", "em": "i"}


class _Wanted(NamedTuple):
    text: str
    emphases: tuple[tuple[str, int, int], ...] = ()  # the tag, and where it starts and ends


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
    for is_markdown in (False, True):
        words = ("\n".join(line.text for line in _parsed(old, old)) if is_markdown else old).split()
        pattern = re.compile(r"\s+".join(map(re.escape, words)) or "(?!)")
        found = [
            (part, is_spare, paragraphs, match)
            for part, is_spare, paragraphs in stories
            for match in pattern.finditer(_PARAGRAPH_END.join(map(_text, paragraphs)))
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
    for part, _, paragraphs, match in found:
        links = {link: _letters(link) for link in package.xml(part).iter("{*}hyperlink")}
        _replace(paragraphs, match, old, new, is_markdown)
        _follow_links(links, package.relations(part))
    return package.saved()


def _is_spare(paragraph: Any) -> bool:
    return next(paragraph.iterancestors("{*}Fallback"), None) is not None


def _parsed(markdown: str, old: str, *, keeps_marks: int = 0) -> list[_Wanted]:
    """Its lines and table cells without their Markdown, but for the number or bullet of the first `keeps_marks`."""
    lines: list[_Wanted] = []
    parser = MarkdownIt("commonmark", {"html": False}).disable("backticks")
    for line in filter(str.strip, markdown.splitlines()):
        is_row = "|" in line and _is_row(old)
        if is_row and re.fullmatch(r"[\s|:-]*-[\s|:-]*", line):
            continue
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|")) if is_row else [line]
        for cell in cells:
            text, emphases, opened, address = "", [], {}, ""
            source = cell if is_row or len(lines) < keeps_marks else _BLOCK_MARK.sub("", cell)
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
            lines.append(_Wanted(text, tuple(emphases)))
    return lines


def _is_row(markdown: str) -> bool:
    return markdown.strip().startswith("|") or markdown.strip().endswith("|")


def _replace(paragraphs: list[Any], match: re.Match[str], old: str, new: str, is_markdown: bool) -> None:
    before, after = match.string[: match.start()], match.string[match.end() :]
    first = before.count(_PARAGRAPH_END)
    touched = paragraphs[first : first + match[0].count(_PARAGRAPH_END) + 1]
    head, tail = before.rpartition(_PARAGRAPH_END)[2], after.partition(_PARAGRAPH_END)[0]
    # The match leaves out spaces at the edges, so only a change in those is carried over.
    if not new.strip():
        head = head.removesuffix(" ") if old[0] == " " and not new else head
        tail = tail.removeprefix(" ") if old[-1] == " " and not (new and old[0] != " ") else tail
    else:
        head += " " * (new[0] == " " and old[0] != " " and bool(head))
        tail = " " * (new[-1] == " " and old[-1] != " " and bool(tail)) + tail
    blocks = re.split(r"\n\s*\n" if "\n" in match[0] else r"\n", new.strip())
    # What would be Markdown in an `old` that stands in the document letter for letter is the author's own typing.
    has_typed_marks = not is_markdown and any(map(_BLOCK_MARK.match, old.splitlines()))
    as_markdown = " ".join(line.text for line in _parsed(old, old, keeps_marks=len(old)))
    is_literal = not is_markdown and not _is_row(old) and as_markdown.split() != old.split()
    wanted = []
    for number, block in enumerate(blocks):
        kept = len(block) if has_typed_marks else not is_markdown and not number
        wanted += [_Wanted(block)] if is_literal else _joined(_parsed(block, old, keeps_marks=kept), "\n" in block)
    wanted = wanted or [_Wanted("")]
    wanted[0] = _Wanted(head + wanted[0].text, _shifted(wanted[0], len(head)))
    wanted[-1] = wanted[-1]._replace(text=wanted[-1].text + tail)
    if len({each.getparent() for each in touched}) > 1 or _is_row(old):
        _replace_in_cells(touched, wanted)
    else:
        _replace_paragraphs([each for each in touched if _text(each).strip()], wanted)


def _shifted(line: _Wanted, by: int) -> tuple[tuple[str, int, int], ...]:
    return tuple((tag, start + by, end + by) for tag, start, end in line.emphases)


def _joined(lines: list[_Wanted], as_one: bool) -> list[_Wanted]:
    if not as_one or not lines:
        return lines
    whole = lines[0]
    for line in lines[1:]:
        whole = _Wanted(f"{whole.text}\n{line.text}", whole.emphases + _shifted(line, len(whole.text) + 1))
    return [whole]


def _replace_in_cells(paragraphs: list[Any], wanted: list[_Wanted]) -> None:
    if len(paragraphs) != len(wanted):
        raise SidekickError(
            "replace can change the text of a table's cells, but not how many there are. "
            "Change one cell at a time, or give as many cells as the old passage has."
        )
    for paragraph, line in zip(paragraphs, wanted, strict=True):
        _rewrite(paragraph, line)


def _replace_paragraphs(paragraphs: list[Any], wanted: list[_Wanted]) -> None:
    wanted = [line for line in wanted if line.text.strip()]
    originals = [copy.deepcopy(each) for each in paragraphs]
    matcher = SequenceMatcher(None, [_text(each) for each in paragraphs], [line.text for line in wanted], False)
    last = None
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        olds, news = paragraphs[start:end], wanted[new_start:new_end]
        for last, line in zip(olds, news, strict=False):
            _rewrite(last, line)
        for paragraph in olds[len(news) :]:
            _remove(paragraph)
        for line in news[len(olds) :]:
            added = _like(originals[max(0, end - 1)])
            (paragraphs[0].addprevious if last is None else last.addnext)(added)
            _rewrite(last := added, line, word_by_word=False)


def _like(paragraph: Any) -> Any:
    added = copy.deepcopy(paragraph)
    added.attrib.clear()  # its id
    for node in list(added.iter(*(f"{{*}}{tag}" for tag in (*_NOT_COPIED, "del", "fldChar", "instrText")))):
        node.getparent().remove(node)
    for link in list(added.iter("{*}hyperlink")):
        link.getparent()[(place := link.getparent().index(link)) : place + 1] = list(link)
    return added


def _remove(paragraph: Any) -> None:
    _rewrite(paragraph, _Wanted(""))
    holds_more = next(paragraph.iter(*(f"{{*}}{tag}" for tag in (*_NOT_COPIED, "fldChar", "del"))), None) is not None
    if not holds_more and len(paragraph.getparent().findall("{*}p")) > 1:  # a cell must keep one
        paragraph.getparent().remove(paragraph)


def _pieces(paragraph: Any) -> list[tuple[Any, str]]:
    """The elements that make up its text as it now stands, without those of a text box inside it."""
    return [
        (node, _SIGNS.get(tag_of(node)) or node.text or "")
        for node in paragraph.iter("{*}t", *(f"{{*}}{tag}" for tag in _SIGNS))
        if tag_of(node.getparent()) == "r" and next(node.iterancestors("{*}p", "{*}del", "{*}moveFrom")) is paragraph
    ]


def _text(paragraph: Any) -> str:
    return "".join(text for _, text in _pieces(paragraph))


def _letters(node: Any) -> str:
    return "".join(each.text or "" for each in node.iter("{*}t"))


def _rewrite(paragraph: Any, wanted: _Wanted, *, word_by_word: bool = True) -> None:
    split = re.compile(r"\w+ ?|\s+|[^\w\s] ?" if word_by_word else r"[^\n]+|\n").findall
    old, new = split(_text(paragraph)), split(wanted.text)
    for change, start, end, new_start, new_end in reversed(SequenceMatcher(None, old, new, False).get_opcodes()):
        was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
        # A tab or a fixed space is read as a space, and comes back as one.
        if change == "equal" or (was and now and re.sub(r"\s+", " ", was) == now):
            continue
        same_end = shared_start(was[::-1], now[::-1]) if not word_by_word else 0
        if (gap := re.search(r"\s+$", was)) and now.endswith(" "):
            was, now = was[: gap.start()], now[:-1]
        elif same_end > 3:
            was, now = was[:-same_end], now[:-same_end]
        _splice(paragraph, position := len("".join(old[:start])), position + len(was), now)
    if len(_text(paragraph)) == len(wanted.text):
        for tag, start, end in wanted.emphases:
            _emphasise(_isolated(paragraph, start, end), tag)


def _splice(paragraph: Any, start: int, end: int, text: str) -> None:
    """New text takes the format of most of what it replaces, or else of what it follows."""
    gone = _isolated(paragraph, start, end)
    beside = [] if gone else _isolated(paragraph, max(0, start - 1), max(1, start))
    if text:
        model = max(gone or beside, key=lambda run: len(_letters(run)), default=None)
        run = element(paragraph, "r")
        if model is not None:
            run.extend(map(copy.deepcopy, model.findall("{*}rPr")))
            (model.addnext if gone or start else model.addprevious)(run)
        for piece in filter(None, re.split(r"([\t\n])", text)):
            if piece in "\t\n":
                element(run, "tab" if piece == "\t" else "br")
            else:
                element(run, "t", **{KEEP_SPACES: "preserve"}).text = piece
    for run in gone:
        if not any(key.endswith("}type") for each in run.findall("{*}br") for key in each.attrib):  # a page break stays
            run.getparent().remove(run)


def _isolated(paragraph: Any, start: int, end: int) -> list[Any]:
    """Splits runs until this stretch of text has some to itself, and gives those."""
    runs, position = [], 0
    for node, text in _pieces(paragraph):
        low, high = max(start - position, 0), min(end - position, len(text))
        position += len(text)
        if low < high:
            for rest, put in ((text[:low], node.addprevious), (text[high:], node.addnext)):
                if rest:
                    node.set(KEEP_SPACES, "preserve")
                    put(twin := copy.deepcopy(node))
                    twin.text, node.text = rest, text[low:high]
            runs.append(_alone_in_a_run(node))
    return runs


def _alone_in_a_run(node: Any) -> Any:
    run = node.getparent()
    earlier = [each for each in reversed(list(node.itersiblings(preceding=True))) if tag_of(each) != "rPr"]
    for others, put in ((earlier, run.addprevious), (list(node.itersiblings()), run.addnext)):
        if others:
            put(twin := element(run.getparent(), "r"))
            twin.extend([*map(copy.deepcopy, run.findall("{*}rPr")), *others])
    return run


def _emphasise(runs: list[Any], tag: str) -> None:
    for run in runs:
        if (properties := run.find("{*}rPr")) is None:
            run.insert(0, properties := element(run, "rPr"))
        if properties.find(f"{{*}}{tag}") is None:
            leading = ("rStyle", "rFonts", "b", "bCs")[: 4 if tag == "i" else 2]  # the format fixes their order
            properties.insert(sum(tag_of(each) in leading for each in properties), element(properties, tag))


def _follow_links(links: dict[Any, str], relations: list[Any]) -> None:
    """A link that spells out its address must not go on leading to the old one."""
    by_id = {relation.get("Id"): relation for relation in relations}
    for link, was in links.items():
        relation, now = by_id.get(link.get(RELATION_ID)), _letters(link).strip()
        if relation is not None and "." in was and "." in now and " " not in now:
            relation.set("Target", relation.get("Target").replace(was.strip(), now))
