"""The tree from tree.js as compact text: wrappers folded, a row on one line, refs only on controls."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from sidekick_core.browser.reading.targets import BOXES, FIELDS, LABELLED, Refs, Target

Node = dict[str, Any]

_ROWS = {"row", "listitem"}
_INLINE = {"strong", "emphasis", "code", "mark", "subscript", "superscript", "time", "insertion", "deletion"}
_ANNOUNCED = {"dialog", "alertdialog", "alert", "iframe"}
_LISTS = {"list", "table", "grid", "treegrid", "rowgroup", "feed", "tree"}
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "struck out", "readonly", "invalid", "required")
_POWER = re.compile(r"[-−]?\d+")
_BREAK = "\v"  # a line break of the page's own, until the lines are made
_LINE_LENGTH = 160  # what stands in one wrapper shares a line up to this length
_OPTIONS_SHOWN = 30
_LONGEST_NAME = 300  # a clickable block that says more is read as text


@dataclass
class _Piece:
    text: str
    inline: bool = False  # part of a sentence
    alone: bool = False  # keeps a line to itself
    label: str = ""  # of a field, which the page usually shows beside it


@dataclass
class PageText:
    refs: Refs
    tab: int
    with_urls: bool = False
    links: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)

    def lines(self, tree: Node) -> list[str]:
        text = "\n".join(piece.text for piece in self._pieces(tree, tree["baseURI"]))
        text = re.sub(rf"[ \n]?(?:{_BREAK}\s*)*{_BREAK}(?: *\n| )?", "\n", text)
        return text.split("\n") if text else []

    def _pieces(self, node: Node | str, base: str) -> list[_Piece]:
        if isinstance(node, str):
            return [_Piece(_plain(node), inline=True)]
        role, base = node["role"], node.get("baseURI", base)
        if role == "break":
            return [_Piece(_BREAK + node["indent"].expandtabs(4), inline=True)]
        if role == "pre" and "text" in node:
            return [_Piece(_plain(node["text"]), alone=True)]
        if "ref" in node and ("operable" not in node or _is_one_thing(node)):
            return self._control(node, base)
        pieces = self._content(node, base)
        if "ref" in node:
            ref = self._ref(node, node["operable"], _words(node))
            pieces.append(_Piece(f"{node['operable']} as a whole [ref={ref}]{_states(node)}"))
        if role in _ANNOUNCED and pieces:
            if len(lines := _fold(pieces)) == 1:
                return [_Piece(f"{role}: {lines[0].text}", alone=True)]
            return [_Piece(f"{role}:", alone=True), *lines, _Piece(f"end of {role}", alone=True)]
        is_cell = role in ("cell", "gridcell", "columnheader", "rowheader")
        if is_cell and not any(piece.alone and _BREAK not in piece.text for piece in pieces):
            return [
                _Piece(" ".join(piece.text for piece in pieces).replace(_BREAK, "/"))
            ]  # an empty cell keeps its column
        if not pieces:
            return []
        if role == "heading":
            return [_Piece("#" * node.get("level", 2) + " " + _join(pieces))]
        if role in _INLINE and not any(piece.alone for piece in pieces):
            text = f"~{_join(pieces)}~" if role == "deletion" else _join(pieces)
            return [_Piece(f"^{text}" if role == "superscript" and _POWER.fullmatch(text) else text, inline=True)]
        if role in _ROWS and sum(piece.alone for piece in pieces) < 8 and not _holds_table(node):
            return [_Piece(_join(pieces), alone=True)]
        if any(piece.text.startswith(_BREAK) for piece in pieces):
            return [_Piece(line.text, alone=True) for line in _fold(pieces)]
        return pieces if role in _LISTS else _fold(pieces)

    def _content(self, node: Node, base: str) -> list[_Piece]:
        pieces = _without_labels([piece for child in _children(node) for piece in self._pieces(child, base)])
        # A wrapper's name is often just its content over again.
        name = _plain(node.get("name", ""))
        if name and not _says(" ".join(piece.text for piece in pieces), name):
            pieces.insert(0, _Piece(f"img {_quoted(name)}" if node["role"] == "img" else name))
        return pieces

    def _control(self, node: Node, base: str) -> list[_Piece]:
        role = node.get("operable") or node["role"]
        name, tail, inner = node.get("name", ""), "", []
        if _holds_controls(node) or _holds_table(node):
            inner = [piece for child in _children(node) for piece in self._pieces(child, base)]
        elif role in FIELDS:
            tail = _value(node)
        else:
            name = _words(node).replace("~", "") if node.get("struck out") else _words(node)
        if url := _link(base, node.get("url")):
            self.links.append(url)
            if self.with_urls or role == "document":
                tail += f" <{url}>"
        if role == "document":
            tail += " (click it to save it, then use read_file)"
        called = f"{role} {_quoted(name)}" if name else role
        # "#" leads nowhere: a script gives each such link a meaning of its own.
        leads_to = "" if re.search("^#|#$", node.get("url") or "") else url
        text = f"{called} [ref={self._ref(node, role, name, leads_to)}]{_states(node)}{tail}"
        return [_Piece(text, alone="\n" in tail, label=name if role in LABELLED else ""), *inner]

    def _ref(self, node: Node, role: str, name: str, url: str = "") -> str:
        self.given.append(self.refs.give(Target(self.tab, node["ref"], role, name, url)))
        return self.given[-1]


def _children(node: Node) -> list[Node | str]:
    return [node["text"]] if node.get("text") else node.get("children", [])


def _descendants(node: Node) -> Iterator[Node]:
    for child in node.get("children", []):
        if not isinstance(child, str):
            yield child
            yield from _descendants(child)


def _holds_controls(node: Node) -> bool:
    return any("ref" in one for one in _descendants(node))


def _is_one_thing(node: Node) -> bool:
    return node["role"] != "row" and not _holds_controls(node) and len(_words(node)) <= _LONGEST_NAME


def _holds_table(node: Node) -> bool:
    return any(one["role"] == "row" for one in _descendants(node))


def _words(node: Node | str) -> str:
    """Everything that a node says, once."""
    if isinstance(node, str):
        return node
    # A box inside the label that draws it has that label's words for a name.
    parts = (part for part in _children(node) if isinstance(part, str) or not {part["role"], node["role"]} <= BOXES)
    name, content = node.get("name", ""), " ".join(filter(None, map(_words, parts)))
    if node["role"] == "deletion":
        return f"~{content}~"
    return content if _says(content, name) else name if _says(name, content) else f"{name}: {content}"


def _says(text: str, words: str) -> bool:
    return re.sub(r"[\s~]", "", words) in re.sub(r"[\s~]", "", text)


def _plain(text: str) -> str:
    """A page's own words cannot pose as a control."""
    return text.replace("[ref=", "[ref ").replace("[each of", "(each of")


def _quoted(text: str) -> str:
    return '"' + _plain(text).replace('"', "'") + '"'


def _states(node: Node) -> str:
    return "".join(f" [{'mixed' if node[state] == 'mixed' else state}]" for state in _STATES if node.get(state))


def _value(node: Node) -> str:
    """What a field holds, letter for letter, so that a passage of it can be given back to be replaced."""
    value = _plain(node["text"] if "text" in node else _words({**node, "name": ""}))
    text = f' = """\n{value}\n"""' if "\n" in value else f' = "{value}"' if value else ""
    if options := node.get("options"):
        more = f"; {len(options) - _OPTIONS_SHOWN} more" if len(options) > _OPTIONS_SHOWN else ""
        return f"{text} (options: {_plain('; '.join(options[:_OPTIONS_SHOWN]))}{more})"
    if "range" in node:
        return f"{text} ({_plain(' to '.join(node['range']))})"
    if node.get("partial"):
        return f"{text} (only the lines in view; Control+a and Control+c show all)"
    return text or (f" (placeholder {_quoted(node['placeholder'])})" if "placeholder" in node else "")


def _link(base: str, url: str | None) -> str:
    with suppress(ValueError):
        if url and (whole := urljoin(base, url)).startswith(("http:", "https:", "mailto:", "tel:")):
            return whole
    return ""


def _without_labels(pieces: list[_Piece]) -> list[_Piece]:
    return [
        piece
        for index, piece in enumerate(pieces)
        if not piece.text
        or all(
            other.label not in (piece.text, piece.text.rstrip("*: ") or None)
            for other in pieces[max(0, index - 1) : index + 2]
        )
    ]


def _join(pieces: list[_Piece]) -> str:
    gaps = ["", *(" " if one.inline or other.inline else "|" for one, other in itertools.pairwise(pieces))]
    return "".join(gap + piece.text for gap, piece in zip(gaps, pieces, strict=True))


def _fold(pieces: list[_Piece]) -> list[_Piece]:
    """One line for a short wrapper. In a long one, only the pieces of a sentence are joined."""
    is_short = sum(len(piece.text) for piece in pieces) <= _LINE_LENGTH
    if is_short and not any(piece.alone or piece.text.startswith("#") for piece in pieces):
        return [_Piece(_join(pieces))]
    runs = [[pieces[0]]]
    for previous, piece in itertools.pairwise(pieces):
        is_apart = any(one.alone or one.text.startswith("#") for one in (previous, piece))
        if (previous.inline or piece.inline) and not is_apart:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [_Piece(_join(run), alone=run[0].alone) for run in runs]
