"""Changes the text of Word paragraphs. Words that stay keep their runs, and so their formatting."""

import copy
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from sidekick_core.documents.office import KEEP_SPACES, element, tag_of
from sidekick_core.documents.text_edits import shared_start

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_TEXT = ("drawing", "pict", "object", "AlternateContent", "sectPr", "footnoteReference", "endnoteReference")
_NOT_COPIED = (*_NOT_TEXT, "bookmarkStart", "bookmarkEnd", "commentRangeStart", "commentRangeEnd", "commentReference")


class Wanted(NamedTuple):
    text: str
    emphases: tuple[tuple[str, int, int], ...] = ()  # the tag, and where it starts and ends


def replace_paragraphs(paragraphs: list[Any], wanted: list[Wanted]) -> None:
    wanted = [line for line in wanted if line.text.strip()]
    originals = [copy.deepcopy(each) for each in paragraphs]
    matcher = SequenceMatcher(None, [text_of(each) for each in paragraphs], [line.text for line in wanted], False)
    last = None
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        olds, news = paragraphs[start:end], wanted[new_start:new_end]
        for last, line in zip(olds, news, strict=False):
            rewrite(last, line)
        for paragraph in olds[len(news) :]:
            _remove(paragraph)
        for line in news[len(olds) :]:
            added = like(originals[max(0, end - 1)])
            (paragraphs[0].addprevious if last is None else last.addnext)(added)
            rewrite(last := added, line, word_by_word=False)


def like(original: Any) -> Any:
    """A copy of a paragraph or a row, without what may occur only once or belongs to the original alone."""
    added = copy.deepcopy(original)
    for node in added.iter("{*}p", "{*}tr"):
        node.attrib.clear()  # its id
    own = (*_NOT_COPIED, "del", "fldChar", "instrText", "id", "dataBinding", "vMerge", "tblHeader")
    for node in list(added.iter(*(f"{{*}}{tag}" for tag in own))):
        node.getparent().remove(node)
    for link in list(added.iter("{*}hyperlink", "{*}fldSimple")):
        link.getparent()[(place := link.getparent().index(link)) : place + 1] = list(link)
    return added


def _remove(paragraph: Any) -> None:
    rewrite(paragraph, Wanted(""))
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


def text_of(paragraph: Any) -> str:
    return "".join(text for _, text in _pieces(paragraph))


def letters_of(node: Any) -> str:
    return "".join(each.text or "" for each in node.iter("{*}t"))


def rewrite(paragraph: Any, wanted: Wanted, *, word_by_word: bool = True) -> None:
    split = re.compile(r"\w+ ?|\s+|[^\w\s] ?" if word_by_word else r"[^\n]+|\n").findall
    old, new = split(text_of(paragraph)), split(wanted.text)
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
    if len(text_of(paragraph)) == len(wanted.text):
        for tag, start, end in wanted.emphases:
            _emphasise(_isolated(paragraph, start, end), tag)


def _splice(paragraph: Any, start: int, end: int, text: str) -> None:
    """New text takes the format of most of what it replaces, or else of what it follows."""
    gone = _isolated(paragraph, start, end)
    beside = [] if gone else _isolated(paragraph, max(0, start - 1), max(1, start))
    if text:
        model = max(gone or beside, key=lambda run: len(letters_of(run)), default=None)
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
