"""Puts into a Word document's text what MarkItDown would pass over."""

import re
from typing import Any

from sidekick_core.documents.office import KEEP_SPACES, Package, element, tag_of

_TRACKED = {"ins": "Inserted", "del": "Deleted", "moveTo": "Moved here", "moveFrom": "Moved away"}


def prepared(data: bytes) -> tuple[bytes, str]:
    """The document with its comments and tracked changes spelled out, and the text of its headers and footers."""
    package = Package(data)
    body = package.xml(package.main)
    margins = (package.xml(part) for part in package.related(package.main, "header", "footer").values())
    lines = dict.fromkeys(_text(each) for root in margins for each in root.iter("{*}p") if each.find(".//{*}p") is None)
    for merge in list(body.iter("{*}vMerge")):  # MarkItDown drops a merged cell, which shifts its row
        merge.getparent().remove(merge)
    for part in package.related(package.main, "comments").values():
        _spell_out_comments(body, package.xml(part))
    _spell_out_changes(body)
    note = "".join(f"[In the header or footer: {line}]\n" for line in lines if re.search(r"[^\W\d]", line))
    return package.saved(), note


def _attribute(node: Any, name: str) -> str:
    return str(node.get(node.tag.removesuffix(tag_of(node)) + name, ""))


def _text(node: Any) -> str:
    pieces = (each.text or "" if tag_of(each) == "t" else " " for each in node.iter("{*}t", "{*}tab", "{*}br", "{*}p"))
    return " ".join("".join(pieces).split())


def _by(node: Any) -> str:
    return f" by {author}" if (author := _attribute(node, "author")) else ""


def _run(parent: Any, text: str) -> Any:
    element(run := element(parent, "r"), "t", **{KEEP_SPACES: "preserve"}).text = text
    return run


def _spell_out_comments(body: Any, comments: Any) -> None:
    by_id = {_attribute(comment, "id"): comment for comment in comments.iter("{*}comment")}
    for reference in list(body.iter("{*}commentReference")):
        if (comment := by_id.get(_attribute(reference, "id"))) is not None:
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
