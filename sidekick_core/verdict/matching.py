"""Matches points and claims to recorded effects, one for one, by kind, target and outcome."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from sidekick_core.conversation.happenings import happenings
from sidekick_core.conversation.verdicts import Happening, Requirement
from sidekick_core.conversation.view import Step
from sidekick_core.privacy.vault import PLACEHOLDER
from sidekick_core.sourcing.provenance import text_of
from sidekick_core.verdict.checklist import is_named
from sidekick_core.verdict.files import File, is_called, names_in
from sidekick_core.verdict.wording import likeness

_NONE_OF = {
    "file": "No file was written.",
    "push": "No push notification was sent.",
    "mail": "No mail was sent.",
    "web": "No step booked, ordered, sent or saved anything on a site.",
    "calendar": "The calendar was not changed.",
    "schedule": "No errand was scheduled.",
    "memory": "Nothing was saved to memory.",
}
_BECAME_OF = {
    "declined": "You declined this.",
    "dropped": "This was not run.",
    "failed": "This failed.",
    "unknown": "It is not known whether this took effect.",
}


@dataclass
class Match:
    done: list[Happening] = field(default_factory=list)
    missed: Happening | None = None  # the attempt that would have made up the number
    lack: str = ""  # for the user, where too little was done

    @property
    def is_closed(self) -> bool:
        """The worker must not be sent back to it."""
        if self.missed and self.lack:
            return self.missed.outcome == "declined" or (
                self.missed.outcome == "unknown" and self.missed.kind != "file"
            )
        return not self.lack and any(map(is_final, self.done))


def is_final(each: Happening) -> bool:
    return each.kind == "push" or each.action in ("send", "pay") or (each.kind, each.action) == ("mail", "")


def _is_minor(each: Happening) -> bool:
    return each.action == "basket" or (each.kind == "mail" and not is_final(each))


class EffectMatcher:
    """Hands each effect out once."""

    def __init__(self, steps: list[Step], files: list[File]) -> None:
        self.happened = happenings(steps)
        self._steps, self._files = steps, {file.path: file for file in files}
        self._done = [each for each in self.happened if each.took_effect]
        self._done_texts, self._times_changed = (
            {each.text for each in self._done},
            Counter(it.target for it in self._done),
        )
        self._last_done = {(each.kind, each.target): each.step for each in self._done}
        self._last_broken = max(
            (it.step for it in self.happened if it.kind == "web" and self.is_unmended(it)), default=0
        )
        self._acting, self._read = {each.step for each in self.happened}, dict[str, bool]()
        self._taken: dict[int, set[str]] = {}

    def affinity(self, need: Requirement, cited: set[int]) -> tuple[bool, bool, float]:
        """Points choose in this order, so that the one left without is the one that was not done."""
        done = [each for each in self._done if each.kind == need.effect]
        return bool(_names(need)), *max((_closeness(each, need, cited) for each in done), default=(False, 0.0))

    def match(
        self, need: Requirement, cited: set[int], *, stand_ins: tuple[str, ...] = (), shared: bool = False
    ) -> Match:
        """`cited` are the steps that the judge quotes, and `stand_ins` the other kinds that could have done it."""
        names, due = _names(need), max(need.count, 1)
        if need.effect == "file" and names:  # "three fares in a.md" is one file
            due = min(due, len(names))
        of_kind = [each for each in self.happened if self._fits(each, need, cited, stand_ins)]
        aimed = [each for each in of_kind if self._is_aimed(each, names, need.target, cited)]
        aimed.sort(key=lambda each: (*_closeness(each, need, cited), each.step), reverse=True)
        standing = [each for each in aimed if each.took_effect and self._stands(each, cited)]
        match = Match(missed=next((each for each in aimed if self.is_unmended(each)), None))
        if shared:
            match.done = list({each.text: each for each in standing}.values())
        else:  # several points may be about one file
            match.done = list({each.text: each for each in standing if each.kind == "file"}.values())
            for each in (each for each in standing if each.kind != "file" and len(match.done) < due):
                match.done += [each] * self._take(each, names)
        # Nobody knows how many "all" is, but each one that was tried is among them.
        if need.conditional and (lost := [each for each in aimed if each.kind != "web" and self._is_lost(each)]):
            match.missed, due = lost[0], len(match.done) + 1
        if len(match.done) >= due or self._only_read(need):
            match.lack = self._missing_file(names) if need.effect == "file" else ""
        elif match.missed:
            match.lack = f"{_BECAME_OF[match.missed.outcome]} {match.missed.text}"
        elif match.done or standing:
            match.lack = f"Only {len(match.done)} of {due} was done." if match.done else "No further step did this."
            if left := [name for name in names if not any(_reached(each, [name]) for each in match.done)]:
                match.lack += f" Missing: {', '.join(left)}."
        elif strays := [each.text for each in of_kind if each.took_effect]:
            match.lack = self._missing_file(names) or f"What was done does not meet this. {strays[-1]}"
        else:
            match.lack = self._missing_file(names) or _NONE_OF.get(need.effect or "", "No step did this.")
        return match

    def is_unmended(self, each: Happening) -> bool:
        """It did not take effect, and nor did a later try."""
        if each.outcome == "failed":
            return self._last_done.get((each.kind, each.target), 0) <= each.step
        return each.text not in self._done_texts

    def _is_lost(self, each: Happening) -> bool:
        """A failure may have been mended under another name, so that is for the judge."""
        return each.outcome in ("declined", "unknown") and self.is_unmended(each) and not each.replaced

    def unasked(self, needs: list[Requirement]) -> set[int]:
        """The steps with an effect that no point asks for, or of which there are more than were asked for."""
        if all(need.effect is None for need in needs):
            return set()  # with no checklist, a point may ask for anything
        steps, by_kind = set(), dict[tuple[str, str], list[Happening]]()
        # The worker is meant to offer skills, and the user has approved each one's every word.
        for each in (each for each in self.happened if each.outcome in ("done", "unknown") and each.action != "skill"):
            by_kind.setdefault((each.kind, each.target if each.kind == "tool" else ""), []).append(each)
        for (kind, tool), done in by_kind.items():
            fitting = [need for need in needs if need.effect == kind and (not tool or is_named(tool, need.tool))]
            names = [_names(need) for need in fitting]
            asked = [each for each in done if any(not them or _reached(each, them) for them in names)]
            # A file may be written twice, and one thing on a site may take many small changes.
            counted = [
                it for it in asked if kind != "file" and (kind != "web" or it.action in ("pay", "send", "delete"))
            ]
            due = sum(
                inf if need.conditional else max(need.count, len(them))
                for need, them in zip(fitting, names, strict=True)
            )
            steps |= {each.step for each in done} - {each.step for each in asked}
            steps |= {each.step for each in counted if len(counted) > due}
        return steps

    def _fits(self, each: Happening, need: Requirement, cited: set[int], stand_ins: tuple[str, ...]) -> bool:
        if need.effect is None:  # all that is known is what the judge quotes
            return each.step in cited if cited & self._acting else not _is_minor(each)
        if _is_minor(each) and not need.minor and (each.action in ("draft", "basket") or each.step not in cited):
            return False
        if each.kind == need.effect:
            return each.kind != "tool" or not each.target or is_named(each.target, need.tool)
        return each.kind in stand_ins and need.effect != "push" and (not cited or each.step in cited)

    def _is_aimed(self, each: Happening, names: list[str], target: str, cited: set[int]) -> bool:
        if not names or not each.target or _reached(each, names) or each.outcome == "edited":
            return True
        # What a point names may be where a thing came from, or a file that is kept on a site.
        may_be_origins = each.step in cited and names[0] not in target
        return (may_be_origins or each.kind in ("web", "tool")) and all(map(self._was_read, names))

    def _stands(self, each: Happening, cited: set[int]) -> bool:
        if each.kind == "file" and each.action == "delete":  # deleting what the task wrote leaves nothing done
            return self._times_changed[each.target] == 1
        if each.kind == "file":
            return each.target in self._files and self._files[each.target].has_content
        # A checkout is only as far along as its last step.
        return (each.step in cited and each.action != "change") or each.step >= self._last_broken

    def _take(self, each: Happening, names: list[str]) -> int:
        """One mail serves each recipient that is asked for by name."""
        taken, wanted = self._taken.setdefault(id(each), set()), set(_reached(each, names))
        free = set() if "" in taken else wanted - taken if wanted else {""} if not taken else set()
        taken |= free
        return len(free)

    def _only_read(self, need: Requirement) -> bool:
        reads = (step for step in self._steps if step.outcome == "done" and not step.effects and not step.asked)
        return need.effect == "tool" and bool(need.tool) and any(is_named(s.tool, need.tool) for s in reads)

    def _was_read(self, name: str) -> bool:
        if name not in self._read:
            read = (step for step in self._steps if step.reads and step.outcome == "done")
            self._read[name] = any(name.casefold() in text_of([step.args, step.result]).casefold() for step in read)
        return self._read[name]

    def _missing_file(self, names: list[str]) -> str:
        deleted = [each for each in self.happened if each.action == "delete" and self._stands(each, set())]
        moved = names_in(" ".join(each.content for each in self.happened if each.action == "move" and each.took_effect))
        for name in (name for name in names if not PLACEHOLDER.fullmatch(name)):
            file = next((file for file in self._files.values() if is_called(file.path, name)), File(name, None))
            is_gone = any(each.took_effect and _reached(each, [name]) for each in deleted) or name in moved
            if not file.has_content and not is_gone and (file.written or not self._was_read(name)):
                return f"{file.path} {'does not exist' if file.size is None else 'is empty'}."
        return ""


def _names(need: Requirement) -> list[str]:
    names = names_in(need.criterion) if need.effect == "file" else []
    if need.effect == "mail":
        names = [found[0] for found in PLACEHOLDER.finditer(need.criterion)]
    return [name for name in names if name in need.target] or names


def _reached(each: Happening, names: list[str]) -> list[str]:
    if each.kind == "file":  # a move's content says where from
        return [name for name in names if is_called(each.target, name) or is_called(each.content, name)]
    return [name for name in names if name in each.target]


def _closeness(each: Happening, need: Requirement, cited: set[int]) -> tuple[bool, float]:
    return each.step in cited, likeness(each.text, need.criterion)
