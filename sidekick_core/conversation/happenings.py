"""What happened: each effect of some steps and what became of it, from the record alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sidekick_core.conversation.approvals.batches import BY_BATCH
from sidekick_core.conversation.effects import Effect, EffectKind
from sidekick_core.conversation.events import SavedLater
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import NOT_RUN
from sidekick_core.conversation.verdicts import Happening, Verdict
from sidekick_core.conversation.view import Step
from sidekick_core.text import shorten

_MOST_OF_A_CONTENT = 300
_OF_OLD_CARDS: dict[str, EffectKind] = {
    "push": "push",
    "mail": "mail",
    "browser": "web",
    "memory": "memory",
    "schedule": "schedule",
    "tool": "tool",
}
# By kind, or by kind and action where the action is not the plain one.
_NAMES = {
    "file": "File {target}",
    "file delete": "Deleting the file {target}",
    "file move": "Moving a file to {target}",
    "push": "Notification",
    "mail": "Mail ({action}), {target}",
    "mail send": "Mail to {target}",
    "mail draft": "Draft to {target}",
    "web": "On {target}",
    "calendar": "Calendar ({action})",
    "calendar create": "New calendar event",
    "calendar change": "Changing a calendar event",
    "calendar delete": "Deleting a calendar event",
    "schedule": "Standing errand, {target}",
    "memory": "Remembering",
    "memory skill": "Keeping the skill {target}",
    "memory forget": "Forgetting",
}


def effects_of(step: Step) -> list[Effect]:
    """A step stored before effects were recorded still has its card and its files."""
    if step.effects:
        return step.effects
    card = step.asked.approval if step.asked else None
    if card and "effect" not in card.model_fields_set and card.kind in _OF_OLD_CARDS:
        return [Effect(kind=_OF_OLD_CARDS[card.kind])]
    return [Effect(kind="file", action="write", target=path) for path in step.facts.files]


def happenings(steps: Sequence[Step]) -> list[Happening]:
    happened = [
        Happening(
            **effect.model_dump(),
            outcome=_outcome(step),
            step=step.number,
            text=_text(effect, step),
            rule=_rule(step),
        )
        for step in steps
        for effect in effects_of(step)
    ]
    _mark_replaced(happened, {step.number: step for step in steps})
    return happened


def record_late_change(journal: Journal, tool: str, effect: Effect) -> None:
    """It belongs to that tool's last step, even if the task has been judged since."""
    step = next(step for step in reversed(journal.view.steps.values()) if (step.tool, step.outcome) == (tool, "done"))
    facts = step.facts.model_copy(update={"effects": [effect]})
    journal.add(SavedLater(step=step.id, happening=happenings([replace(step, facts=facts)])[0]))


def _mark_replaced(happened: list[Happening], steps: dict[int, Step]) -> None:
    """An action that the model took up again, after it had heard why it was not run, stands in for just one."""
    awaited: dict[tuple[str, str, int], list[Happening]] = {}
    for each in happened:
        step = steps[each.step]
        like = awaited.setdefault((each.kind, each.action, step.item), [])
        if each.outcome == "dropped" or (each.outcome == "declined" and _reason(step)):
            like.append(each)
        elif each.took_effect:
            heard = [old for old in like if steps[old.step].batch < step.batch]
            same = [old for old in heard if old.text == each.text]
            for old in same or heard:
                if old.outcome == "dropped" or old.target == each.target or each.target in _reason(steps[old.step]):
                    old.replaced = True
                    like.remove(old)
                    break


def _rule(step: Step) -> str:
    """A batch's approval is the user's own decision, and no rule."""
    rule = step.decided.rule if step.decided else step.facts.rule
    return "" if rule == BY_BATCH else rule


def _reason(step: Step) -> str:
    return step.decided.message if step.decided else ""


def left_undone(happened: Sequence[Happening]) -> list[Happening]:
    """What was declined or never run, and not done by another step."""
    done = {each.text for each in happened if each.took_effect}
    undone = (each for each in happened if each.outcome in ("declined", "dropped") and not each.replaced)
    return list({each.text: each for each in undone if each.text not in done}.values())


def for_the_user(verdict: Verdict, steps: Sequence[Step]) -> Verdict:
    """Without quotes of steps that have no result, since their text is our own advice to the model."""
    advice = {f"step:{step.number}" for step in steps if step.outcome in ("declined", "unknown") or step.withheld}
    points = [
        point.model_copy(update={"evidence": [quote for quote in point.evidence if quote.source not in advice]})
        for point in verdict.points
    ]
    return verdict.model_copy(update={"points": points})


def _outcome(step: Step) -> Any:
    if step.outcome == "done" and step.decided and step.decided.decision == "edit":
        return "edited"
    if step.outcome is None:
        return "unknown" if step.launched else "dropped"
    return "dropped" if step.result == NOT_RUN or step.withheld else step.outcome


def _text(effect: Effect, step: Step) -> str:
    name = _NAMES.get(f"{effect.kind} {effect.action}") or _NAMES.get(effect.kind, "")
    content = effect.content
    if not name or not (effect.target or content):
        name = step.wording
        content = ", ".join(f"{label.replace('_', ' ')}: {value}" for label, value in step.final_args.items())
    else:
        name = name.format(action=effect.action, target=effect.target or "nobody yet")
    content = shorten(" ".join(content.split()), _MOST_OF_A_CONTENT)
    return f"{name}: {content}" if content else name
