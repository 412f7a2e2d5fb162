"""What the worker means by a target: a ref, a control's name, a point, an id or some words on the page."""

import itertools
import re
from dataclasses import dataclass

from langchain_core.tools import ToolException

from sidekick_core.browser.runtime.driver import Driver

FIELDS = {"textbox", "searchbox", "combobox", "multiselect", "spinbutton", "slider", "file input"}
BOXES = {"checkbox", "radio", "switch"}
LABELLED = FIELDS | BOXES

_MOST_PLACES = 80
_REF = re.compile(r"(?:.*\[ref=|\[|ref=)?((?:f\d+)?e\d+)\]?")
_ID = re.compile(r"#[\w-]+")
_POINT = re.compile(r"\(?(\d+(?:\.\d+)?), ?(\d+(?:\.\d+)?)\)?")


@dataclass(frozen=True)
class Target:
    tab: int
    ref: str  # the frame's own
    role: str
    name: str
    url: str = ""


class Refs:
    """Short refs that are never given out twice, so an old one cannot land on another tab's or a new page's control."""

    def __init__(self) -> None:
        self.targets: dict[str, Target] = {}
        self.shown: list[str] = []  # in the page as the worker last read it
        self.found: dict[str, str] = {}  # the names of what the current step found at points and ids
        self.tab = 0  # the current one
        self._given: dict[tuple[int, str], str] = {}
        self._numbers = itertools.count(1)

    def give(self, target: Target) -> str:
        ref = self._given.get((target.tab, target.ref)) or f"e{next(self._numbers)}"
        self._given[target.tab, target.ref], self.targets[ref] = ref, target
        return ref

    def forget(self, tab: int | None = None) -> None:
        self.targets = {ref: target for ref, target in self.targets.items() if tab not in (None, target.tab)}
        self._given = {(target.tab, target.ref): ref for ref, target in self.targets.items()}

    def selector(self, target: str) -> str:
        """What frames.cjs finds a target by. A CSS selector is none, since it could probe a masked field."""
        if known := self.known(target := target.strip()):
            return f"ref={known.ref}"
        if ref := _REF.fullmatch(target):
            raise ToolException(f"{ref[1]} is not on the current page. Call browser_snapshot for fresh refs.")
        if len(refs := self._named(target)) > 1:
            raise ToolException(
                f"“{target[:100]}” names several controls: {', '.join(refs[:20])}. Use one of these refs."
            )
        if point := _POINT.fullmatch(target):
            return f"point={point[1]},{point[2]}"
        if _ID.fullmatch(target):
            return f"id={target[1:]}"
        return "words=" + (target.removeprefix("text=").strip("\"'") or target)

    def known(self, target: str) -> Target | None:
        """The control that a ref or a name stands for. Links of one name and one address are as good as one."""
        refs = [ref[1]] if (ref := _REF.fullmatch(target)) else self._named(target)
        found = [one for one in map(self.targets.get, refs) if one and one.tab == self.tab]
        return found[0] if len({one.url or one.ref for one in found}) == 1 else None

    def name_of(self, target: str) -> str:
        """What a target is called on the page, as far as that is known."""
        if known := self.known(target := target.strip()):
            return known.name
        is_words = not any(kind.fullmatch(target) for kind in (_REF, _POINT, _ID))
        return target if is_words else self.found.get(target, "")

    def note_found(self, target: str, name: str) -> None:
        if target.strip() and not self.name_of(target):
            self.found[target.strip()] = name

    def field_named(self, target: str) -> str:
        """The ref of the one field with this label, or else the target as it is."""
        refs = self._named(target, field=True)
        return refs[0] if len(refs) == 1 and not _REF.fullmatch(target) else target

    async def why_not_found(self, target: str, driver: Driver) -> str:
        """The end of a sentence about a target that the page does not have, with what to use instead."""
        kind, _, words = self.selector(target).partition("=")
        if kind == "point":
            return "is outside the screen. Scroll, and take a screenshot."
        if kind == "ref":
            return "is no longer on the page, or now says something else. Call browser_snapshot for fresh refs."
        near = [f"{ref} “{one.name[:60]}”" for ref, one in self._shown() if _loose(words) in _loose(one.name)]
        reasons = [f"is only a part of these names: {'; '.join(near[:10])}"] if near and kind == "words" else []
        if kind == "words" and len(places := await driver.ask("placesOfWords", words=words)) > 1:
            spans = (" to ".join(f"{x},{y}" for x, y in place["ends"]) or "out of view" for place in places)
            listed = "; ".join(f"{span} in “{place['line'][:50]}”" for span, place in zip(spans, places, strict=True))
            reasons.append(f"stands in several places: {listed}")
        if reasons:
            return f"{', and '.join(reasons)}. Nothing was done. If you mean one of these, give its ref or point."
        return "was not found on the page. Call browser_snapshot and use a ref such as e12."

    async def places(self, driver: Driver) -> str:
        """Where the controls that text says least about are on the screen, since pixels are hard to judge by eye."""
        boxes = await driver.ask("placesOfRefs")
        known = [(ref, boxes[one.ref]) for ref, one in self.targets.items() if one.ref in boxes and one.role != "link"]
        listed = "; ".join("{} {},{} {}x{}".format(ref, *box) for ref, box in known[:_MOST_PLACES])
        return listed and f"\nMiddles and sizes: {listed}"

    def _shown(self) -> list[tuple[str, Target]]:
        return [(ref, self.targets[ref]) for ref in dict.fromkeys(self.shown) if ref in self.targets]

    def _named(self, name: str, field: bool = False) -> list[str]:
        """The refs last shown with this name, with or without their role. A field and its button often share one."""
        names = [(ref, one.name, f"{one.role} {one.name}") for ref, one in self._shown() if one.name]
        exact, loose = ([ref for ref, *own in names if fold(name) in map(fold, own)] for fold in (_bare, _loose))
        refs = exact or loose
        return [ref for ref in refs if (self.targets[ref].role in LABELLED) == field] or refs


def _bare(name: str) -> str:
    return " ".join(re.sub("[\"'“”~]", "", name).split())


def _loose(name: str) -> str:
    """A style may change a name's case, and a label often ends in a colon or a star."""
    return _bare(name).rstrip("*: ").casefold()
