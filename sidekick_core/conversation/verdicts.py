"""A checklist and a verdict, as they are stored and shown."""

import posixpath
from collections import Counter
from typing import Literal

from pydantic import BaseModel

from sidekick_core.conversation.effects import Effect, EffectKind

VerdictStatus = Literal["met", "needs_you", "not_met", "unchecked"]
VERDICT_NAMES = {"met": "Met", "needs_you": "Needs you", "not_met": "Not fully met", "unchecked": "Unchecked"}


class Requirement(BaseModel):
    """A point of the checklist, with the effect that it needs."""

    criterion: str
    effect: EffectKind | None = None  # None where the checklist does not say, so that the judge must
    tool: str = ""  # which of the user's tools
    target: str = ""  # the file or recipient that must be reached, where the point also names others
    count: int = 1
    conditional: bool = False
    minor: bool = False  # a draft, a basket or tidied mail is all that is asked for


class Checklist(BaseModel):
    basis: str  # a digest of the words that it was drawn from, for which alone it holds
    points: list[Requirement] = []


class Happening(Effect):
    """An effect, and what became of it."""

    outcome: Literal["done", "edited", "declined", "dropped", "failed", "unknown"]
    step: int
    text: str  # what was attempted, for the user: "Notification: Rome is down to $380"
    rule: str = ""  # the user's rule that allowed it
    unasked: bool = False  # no point asked for it, and the judge found that the request did not need it
    replaced: bool = False  # it was declined or never run, and another action was done in its place

    @property
    def took_effect(self) -> bool:
        return self.outcome in ("done", "edited")

    @property
    def outcome_in_words(self) -> str:
        words = {"edited": "Done as you edited it", "dropped": "Not run", "unknown": "Outcome unknown"}
        return words.get(self.outcome, self.outcome.capitalize()) + (", but not asked for" if self.unasked else "")

    @property
    def line(self) -> str:
        return f"{self.outcome_in_words}. {self.text}" + (f" (allowed by your rule “{self.rule}”)" if self.rule else "")


class Quote(BaseModel):
    source: str  # "reply", "step:N" or "file:PATH"
    quote: str
    origin: str = ""  # the source in plain words


class JudgedPoint(BaseModel):
    """A line of the verdict: whether one criterion is met, why, and the quotes that show it."""

    criterion: str
    kind: Literal["answer", "action"] = "answer"
    evidence: list[Quote] = []
    reason: str
    met: bool


ALL_MET = "Every point is met."


class Verdict(BaseModel):
    status: VerdictStatus
    summary: str  # a sentence or two for the user
    points: list[JudgedPoint] = []
    feedback: str = ""  # for the worker; empty when another attempt cannot help
    unconfirmed: list[str] = []  # amounts that passed without a source
    undone: list[str] = []  # actions that were declined or never run
    happened: list[Happening] = []  # from the record alone, so true under any judge
    read_sources: bool | None = None  # None in a verdict from before this was recorded
    coverage: str = ""  # how much of a long task was checked, in a sentence or two
    by_code_alone: bool = False  # Unchecked only because the evaluator is small, which no retry would change
    varies: bool = False  # in a standing errand: the answer depends on the day, even if its sources stay the same
    nothing_new: bool = False  # in a standing errand: it reports nothing that the last run did not

    @property
    def what_happened(self) -> list[str]:
        """In plain lines, for a terminal, a file or a phone."""
        if self.read_sources is None:
            return []
        moves = [each for each in self.happened if (each.kind, each.action) == ("file", "move")]
        plain = {each.line: each.target for each in moves if each.took_effect and not each.unasked and len(moves) > 10}
        folders = Counter(posixpath.dirname(target) or "the sandbox" for target in plain.values())
        lines = [each.line for each in self.happened if each.line not in plain]
        return [*lines, *(f"Done. Moving files to {to}: {count}" for to, count in folders.items()), *self.remarks]

    @property
    def remarks(self) -> list[str]:
        """On what did not happen."""
        if self.read_sources is None:
            return []
        lines = [] if self.happened else ["Nothing was sent, saved or changed."]
        return lines if self.read_sources else [*lines, "No source was read for this answer."]
