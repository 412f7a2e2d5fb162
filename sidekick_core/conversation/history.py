"""The journal as the plain entries that `run_turn` and `resume` return."""

from collections.abc import Iterator, Sequence
from typing import Any

from sidekick_core.conversation import events as e
from sidekick_core.conversation.verdicts import VERDICT_NAMES

Entry = dict[str, Any]


def describe(approval: e.Approval) -> str:
    return "\n".join([approval.title, *(f"{label}: {value}" for label, value in approval.lines), *approval.warnings])


def _verdict_text(judged: e.Judged) -> str:
    verdict = judged.verdict
    lines = [f"{VERDICT_NAMES[verdict.status]}. {verdict.summary}".strip()]
    lines += [f"{'✓' if point.met else '✗'} {point.criterion}: {point.reason}" for point in verdict.points]
    lines += [f"Unconfirmed: {amount}" for amount in verdict.unconfirmed]
    lines += [f"Left undone: {action}" for action in verdict.undone]
    if verdict.coverage:
        lines.append(verdict.coverage)
    if verdict.what_happened:
        lines += ["What happened:", *(f"- {line}" for line in verdict.what_happened)]
    return "\n".join([*lines, "This task reached its budget."] if judged.capped else lines)


def _is_steered_away(events: Sequence[e.Event], position: int) -> bool:
    """Whether the user said more while this reply was checked, so that no verdict on it was kept."""
    later = (events[at] for at in range(position + 1, len(events)))
    turns = (event.type for event in later if isinstance(event, e.Steered | e.Resumed | e.SentBack | e.Judged))
    return next(turns, "") == "steer" and next((kind for kind in turns if kind != "steer"), "") != "verdict"


def entries(events: Sequence[e.Event], start: int = 0) -> Iterator[Entry]:
    for position in range(start, len(events)):
        following = events[position + 1] if position + 1 < len(events) else None
        match event := events[position]:
            case e.TaskStarted():
                yield {"role": "user", "content": event.request}
            case e.Answered() | e.Steered():
                yield {"role": "user", "content": event.text}
            case e.Replied() if event.is_aside or _is_steered_away(events, position):
                yield {"role": "assistant", "content": event.text}
            case e.ApprovalAsked() if not (isinstance(following, e.Decided) and following.rule):
                yield {"role": "approval", "content": describe(event.approval)}
            case e.Noticed() | e.Failed():
                yield {"role": "notice", "content": event.text}
            case e.Stopped():
                yield {"role": "notice", "content": "Stopped."}
            case e.Judged() if not isinstance(following, e.Resumed):  # which judges it again
                # Only the last attempt's reply is the answer.
                earlier = (events[at] for at in range(position, -1, -1))
                yield {"role": "assistant", "content": next(x.text for x in earlier if isinstance(x, e.Replied))}
                yield {"role": "evaluator", "content": _verdict_text(event), "status": event.verdict.status}
