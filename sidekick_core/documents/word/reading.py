"""Puts into a Word document's text what MarkItDown would pass over."""

import re
from typing import Any

from lxml import etree

from sidekick_core.documents.office import KEEP_SPACES, Package, element, tag_of
from sidekick_core.documents.word.numbering import W, numbers

_TRACKED = {"ins": "Inserted", "del": "Deleted", "moveTo": "Moved here", "moveFrom": "Moved away"}


def prepared(data: bytes) -> tuple[bytes, str]:
    """The document with its numbers, comments and tracked changes spelled out, and its headers' and footers' text."""
    package = Package(data)
    body = package.xml(package.main)
    margins = (package.xml(part) for part in package.related(package.main, "header", "footer").values())
    lines = dict.fromkeys(_text(each) for root in margins for each in root.iter("{*}p") if each.find(".//{*}p") is None)
    for paragraph, label in numbers(package).items():
        for own in paragraph.findall(f"{W}pPr/{W}numPr"):
            own.getparent().remove(own)
        no_list = element(paragraph.find(W + "pPr"), "numPr")  # or MarkItDown would count for itself
        for tag in ("ilvl", "numId"):
            element(no_list, tag, **{W + "val": "0"})
        paragraph.insert(1, _run(paragraph, f"{label} "))
    for paragraph in body.findall(f".//{W}tc/{W}p"):
        if _text(paragraph) and any(map(_text, paragraph.itersiblings(W + "p"))):
            _run(paragraph, "<br>")
    for merge in list(body.iter("{*}vMerge")):  # MarkItDown drops a merged cell, which shifts its row
        merge.getparent().remove(merge)
    for part in package.related(package.main, "comments").values():
        _spell_out_comments(body, package.xml(part))
    for part in (package.main, *package.related(package.main, "footnotes", "endnotes").values()):
        etree.strip_tags(root := package.xml(part), W + "fldSimple", W + "dir", W + "bdo")  # their text would be lost
        _spell_out_changes(root)
    for hidden in body.findall(f".//{W}r/{W}rPr/{W}vanish"):
        if hidden.get(W + "val") not in ("0", "false") and _text(run := hidden.getparent().getparent()):
            run.addprevious(_run(run.getparent(), "[Hidden: "))
            run.addnext(_run(run.getparent(), "]"))
    note = "".join(f"[In the header or footer: {line}]\n" for line in lines if re.search(r"[^\W\d]", line))
    return package.saved(), note


def _text(node: Any) -> str:
    pieces = (each.text or "" if tag_of(each) == "t" else " " for each in node.iter("{*}t", "{*}tab", "{*}br", "{*}p"))
    return " ".join("".join(pieces).split())


def _by(node: Any) -> str:
    return f" by {author}" if (author := node.get(W + "author")) else ""


def _run(parent: Any, text: str) -> Any:
    element(run := element(parent, "r"), "t", **{KEEP_SPACES: "preserve"}).text = text
    return run


def _spell_out_comments(body: Any, comments: Any) -> None:
    by_id = {comment.get(W + "id"): comment for comment in comments.iter("{*}comment")}
    for reference in list(body.iter("{*}commentReference")):
        if (comment := by_id.get(reference.get(W + "id"))) is not None:
            run = reference.getparent()
            run.addnext(_run(run.getparent(), f" [Comment{_by(comment)}: {_text(comment)}]"))


def _spell_out_changes(body: Any) -> None:
    for change in list(body.iter(*(f"{{*}}{tag}" for tag in _TRACKED))):
        parent, words = change.getparent(), f"[{_TRACKED[tag_of(change)]}{_by(change)}: "
        if tag_of(parent) in ("trPr", "rPr"):  # MarkItDown would drop or join the row or paragraph that it marks
            parent.remove(change)
        elif next(change.iter("{*}t", "{*}delText"), None) is not None:
            for deleted in change.iter("{*}delText"):
                deleted.tag = deleted.tag.replace("delText", "t")
            for run in [_run(parent, words), *change, _run(parent, "]")]:
                change.addprevious(run)
            parent.remove(change)
