"""From a task's record to its verdict. The judge gives an opinion; the status is worked out here."""

import asyncio
from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from sidekick_core.conversation.events import Point, Verdict
from sidekick_core.conversation.view import DEFAULT_CRITERIA, Step, View
from sidekick_core.errors import SidekickError
from sidekick_core.models.faults import explain
from sidekick_core.prompts import prompt
from sidekick_core.verdict import actions
from sidekick_core.verdict.audit import Case
from sidekick_core.verdict.checks import Checks, Finding, run_checks
from sidekick_core.verdict.evidence import exhibits_of, fenced
from sidekick_core.verdict.files import gather_files
from sidekick_core.verdict.judge import Ruling, ask_judge, criteria_lines, skipped_lines
from sidekick_core.verdict.layout import sentences
from sidekick_core.workspace.sandbox import Sandbox

Record = Callable[[AIMessage], None]


async def evaluate(
    view: View, sandbox: Sandbox, model: BaseChatModel, mask: Callable[[str], str], record: Record
) -> Verdict:
    """Judge the current reply. The verdict has feedback only when another attempt could help."""
    checks = Checks()
    try:
        case, checks = await asyncio.to_thread(_prepare, view, sandbox, mask)
        ruling, findings = await _hear(case, model, record)
        verdict = _decide(case, ruling, findings + checks.faults)
    except Exception as error:
        summary = f"The answer could not be checked. {explain(error)}"
        verdict = Verdict(status="unchecked", summary=summary, points=[fault.point for fault in checks.faults])
    verdict.unconfirmed = checks.unconfirmed
    verdict.undone = _left_undone(view.task.steps)
    return verdict


def _prepare(view: View, sandbox: Sandbox, mask: Callable[[str], str]) -> tuple[Case, Checks]:
    lines = criteria_lines(view.task.criteria) or [DEFAULT_CRITERIA]
    criteria, reply = "\n".join(lines), view.turn.reply.text if view.turn.reply else ""
    files = gather_files(view, criteria, reply, sandbox, mask)
    return Case(view, lines, reply, files, exhibits_of(view, criteria, reply, files)), run_checks(view, reply, files)


async def _hear(case: Case, model: BaseChatModel, record: Record) -> tuple[Ruling, list[Finding]]:
    """A judge that misquotes or skips a line gets one chance to put that right."""
    messages: list[BaseMessage] = [SystemMessage(prompt("judge")), HumanMessage(fenced(case.lines, case.exhibits))]
    for is_last in (False, True):
        ruling = await ask_judge(model, messages, record)
        audit = await asyncio.to_thread(case.audit, ruling.criteria)
        skipped = skipped_lines(case.lines, ruling.criteria, allow_paraphrase=is_last)
        objections = audit.objections + [f"No point covers “{line}”. Use its own words." for line in skipped]
        if ruling.user_input_needed or not objections:
            return ruling, audit.findings
        correction = "\n".join(["Give the whole ruling again, with these put right:", *objections])
        messages += [AIMessage(ruling.model_dump_json(exclude_defaults=True)), HumanMessage(correction)]
    if skipped and all(finding.point.met for finding in audit.findings):
        raise SidekickError(f"The evaluator gave no ruling on “{skipped[0]}”.")
    return ruling, audit.findings


def _decide(case: Case, ruling: Ruling, findings: list[Finding]) -> Verdict:
    points = [finding.point for finding in findings]
    failed = [point for point in points if not point.met]
    if ruling.user_input_needed:
        return Verdict(status="needs_you", summary="Sidekick needs your answer to go on.", points=points)
    if not failed:
        return Verdict(status="met", summary="Every point is met.", points=points)
    return Verdict(
        status="not_met", summary=_summary(failed), points=points, feedback=_feedback(case, ruling, findings)
    )


def _summary(failed: list[Point]) -> str:
    first = failed[0].reason.strip() or f"Not met: {failed[0].criterion}"
    return first if len(failed) == 1 else f"{first} In all, {len(failed)} points are not met."


def _feedback(case: Case, ruling: Ruling, findings: list[Finding]) -> str:
    judged_mendable = any(
        found.advice for point, found in zip(ruling.criteria, findings, strict=False) if not point.met
    )
    # A judge that fails a point and gives no feedback is saying that no attempt can meet it.
    is_hopeless = judged_mendable and not ruling.feedback.strip()
    advice = [finding.advice for finding in findings if finding.is_false_claim or not is_hopeless]
    if judged_mendable:
        closed = {kind for kind in actions.KINDS if case.is_closed(kind)}
        advice.append(
            " ".join(part for part in sentences(ruling.feedback) if closed.isdisjoint(actions.topics_of(part)))
        )
    if not any(advice):
        return ""
    return "\n".join([*(f"- {line}" for line in dict.fromkeys(advice) if line), *_warnings(case.steps)])


def _warnings(steps: list[Step]) -> list[str]:
    wording = {
        "declined": "The user declined this. Do not try it again, in any way",
        "unknown": "This may have taken effect. Do not repeat it",
        "done": "Already done. Do not repeat it, even to correct it",
    }
    final = (s for s in steps if s.outcome == "declined" or (s.acts and (s.asked or s.tool.startswith("send_"))))
    return [*dict.fromkeys(f"{wording[s.outcome]}: {s.wording}." for s in final if s.outcome and s.outcome in wording)]


def _left_undone(steps: list[Step]) -> list[str]:
    done = {step.wording: step.number for step in steps if step.outcome == "done"}
    declined = (step for step in steps if step.outcome == "declined" and done.get(step.wording, 0) < step.number)
    return list(dict.fromkeys(step.wording for step in declined))
