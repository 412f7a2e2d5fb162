"""Striking a deleted fact out of what a model is told again. Nothing keeps a list of deleted facts for this."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from sidekick_core.conversation.view import View
from sidekick_core.storage.database import database

HEADING = "The user asked you to remember:"
STRUCK = "[forgotten]"
_WORD = re.compile(r"\w+(?:[@.+-]\w+)*")


class Forgotten:
    """`facts` are the deleted ones. What is also in `known`, such as the request at hand, is left alone."""

    def __init__(self, facts: Iterable[str], known: Iterable[str]) -> None:
        known_text = "\n".join(known).lower()
        self.facts = sorted({bare for fact in facts if (bare := fact.strip(". ")) and bare.lower() not in known_text})
        words = {word.lower() for fact in self.facts for word in _telling_words(fact)}
        self._words = words - {*_WORD.findall(known_text), STRUCK.strip("[]")}
        longest_first = map(re.escape, sorted(self.facts, key=len, reverse=True))
        self._whole = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(longest_first)})(?![a-z0-9])", re.IGNORECASE)

    @classmethod
    def of(cls, view: View, mask: Callable[[str], str]) -> "Forgotten":
        """The facts that a conversation was given or saved, and that are no longer remembered."""
        had = [fact for task in view.tasks for fact in _listed(task.started.background)]
        saved = (effect for step in view.steps.values() if step.outcome == "done" for effect in step.effects)
        had += [mask(effect.content) for effect in saved if effect.kind == "memory"]
        kept = [mask(fact) for fact in _kept()] if had else []
        return cls(had, [*kept, *view.task.user_words, view.task.criteria])

    def from_source(self, text: str) -> str:
        """For a tool's result, where a word of the fact is the source's own."""
        return self._whole.sub(STRUCK, text) if self.facts else text

    def from_writing(self, text: str) -> str:
        """For what was written in the knowledge of the fact, and may put it in other words."""
        return _WORD.sub(lambda word: STRUCK if word[0].lower() in self._words else word[0], self.from_source(text))


def forget_in_errands(fact: str) -> None:
    """A run's record is told to the next run, and outlasts its conversation."""
    db, kept = database(), _kept()
    for errand in db.query("SELECT id, request, criteria FROM errands"):
        forgotten = Forgotten([fact], [*kept, errand["request"], errand["criteria"]])
        for run, *texts in db.query("SELECT id, result, pushed FROM errand_runs WHERE errand = ?", (errand["id"],)):
            if (struck := [forgotten.from_writing(text) for text in texts]) != texts:
                db.query("UPDATE errand_runs SET result = ?, pushed = ? WHERE id = ?", (*struck, run))


def _kept() -> Collection[str]:
    return [row["text"] for row in database().query("SELECT text FROM facts")]


def _listed(background: str) -> list[str]:
    heading, *lines = background.partition("\n\n")[0].split("\n")
    return [line.removeprefix("- ") for line in lines] if heading == HEADING else []


def _telling_words(fact: str) -> Iterator[str]:
    """Long words, names and numbers. The short ones of any language give nothing away, and the rest needs them."""
    for place, word in enumerate(_WORD.findall(fact)):
        if len(word) > 4 or (len(word) > 2 and (not word.isalpha() or (place and word[0].isupper()))):
            yield word
