"""Striking a deleted fact out of what a model is told. Nothing stored is changed, and no list of such facts is kept."""

import re
from collections.abc import Callable, Iterable, Iterator

from sidekick_core.conversation.view import Task, View
from sidekick_core.memory.facts import list_facts

STRUCK = "[forgotten]"
_WORD = re.compile(r"\w+(?:[@.+-]\w+)*")


class Forgotten:
    """A word of a deleted fact is struck where that fact was its only source. `sources` are all the others."""

    def __init__(self, facts: Iterable[str], sources: Iterable[str]) -> None:
        facts = sorted({bare for fact in facts if (bare := fact.strip(". "))}, key=len, reverse=True)
        known = "\n".join(sources).lower() if facts else ""
        self.facts = [fact for fact in facts if fact.lower() not in known]
        words = {word.lower() for fact in self.facts for word in _telling_words(fact)}
        self._words = words - {*_WORD.findall(known), STRUCK.strip("[]")}
        self._whole = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, self.facts))})(?![a-z0-9])", re.IGNORECASE)

    @classmethod
    def of(cls, view: View, mask: Callable[[str], str], *, is_past: bool = False) -> "Forgotten":
        """The facts that a conversation was given or saved, and that are no longer remembered.

        `is_past` is for telling another conversation of it, where its last request is not the one at hand.
        """
        had = [[*task.started.facts, *map(mask, _saved(task))] for task in view.tasks]
        kept = list(map(mask, list_facts().values())) if any(had) else []
        deleted = [[fact for fact in facts if fact not in kept] for facts in had]
        return cls([fact for facts in deleted for fact in facts], _other_sources(view, deleted, kept, mask, is_past))

    def strike(self, text: str) -> str:
        if not self.facts:
            return text
        return _WORD.sub(
            lambda word: STRUCK if word[0].lower() in self._words else word[0], self._whole.sub(STRUCK, text)
        )


def _saved(task: Task) -> list[str]:
    done = (step for step in task.steps if step.outcome == "done" and step.acts)
    return [effect.content for step in done for effect in step.effects if effect.kind == "memory" and effect.content]


def _other_sources(
    view: View, deleted: list[list[str]], kept: list[str], mask: Callable[[str], str], is_past: bool
) -> Iterator[str]:
    """The user's words and what was read, less what merely gave or echoed a deleted fact."""
    yield from kept
    written: set[str] = set()
    for task, facts in zip(view.tasks, deleted, strict=True):
        gave_a_fact = any(mask(fact) in facts for fact in _saved(task))
        if (task is view.task and not is_past) or not gave_a_fact:
            yield from [*task.user_words, task.criteria]
        for step in task.steps:
            if facts:
                written.update(_WORD.findall(f"{step.args} {step.final_args}".replace("\\n", " ").lower()))
            # A draft, an event or a file can be read back. A public page is a source again once the fact is gone.
            echoes = written if facts or step.facts.private or not step.facts.sources else set()
            if step.reads and step.outcome == "done" and not step.recalled:
                yield " ".join(word for word in _WORD.findall(step.result.lower()) if word not in echoes)


def _telling_words(fact: str) -> Iterator[str]:
    """Long words, names and numbers. The short ones of any language give nothing away, and the rest needs them."""
    for place, word in enumerate(_WORD.findall(fact)):
        if len(word) > 4 or (len(word) > 2 and (not word.isalpha() or (place and word[0].isupper()))):
            yield word
