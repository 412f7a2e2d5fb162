"""From a task's record to its verdict. The judge gives an opinion; the status is worked out here."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from sidekick_core.conversation.checklists import current_checklist
from sidekick_core.conversation.happenings import happenings, left_undone
from sidekick_core.conversation.verdicts import ALL_MET, Checklist, Happening, Verdict
from sidekick_core.conversation.view import Step, View
from sidekick_core.documents.passages import best_passages
from sidekick_core.models.chat import Model
from sidekick_core.models.faults import explain
from sidekick_core.models.profile import Profile
from sidekick_core.prompts import prompt
from sidekick_core.sourcing.money import without_programs
from sidekick_core.sourcing.provenance import consults
from sidekick_core.verdict.audit import UNRULED, Audit, Case
from sidekick_core.verdict.checklist import draw_checklist, points_of
from sidekick_core.verdict.evidence import Exhibit, budget, exhibits_of, fenced
from sidekick_core.verdict.files import Mask, gather_files
from sidekick_core.verdict.judge import Look, Record, Ruling, ask_judge
from sidekick_core.verdict.quotes import find_exhibit, is_in
from sidekick_core.verdict.source_check import AuditedPoint, SourceCheck
from sidekick_core.verdict.wording import likeness
from sidekick_core.workspace.sandbox import Sandbox

Reread = Callable[[Step], Awaitable[str]]  # what the step's source shows now, or nothing if it cannot be asked
_MOST_LOOKS, _MOST_DOUBTS = 3, 30
_QUESTION_MARK = re.compile(r"[?؟](?![A-Za-z\d=&])|[？՞፧]|[α-ωά-ώ][;\u037e]")
_MET_BY_A_SMALL_JUDGE = "A small model finds every point met. It can be wrong, so check what happened."
_ENDINGS = {
    "refused": ("The model refused this request.", ""),
    "empty": ("The answer is empty.", "Your reply was empty. Tell the user the result."),
    "cut_off": (
        "The answer was cut off at the model's output limit.",
        "Your reply was cut off at the output limit. Give a shorter one, and put long text in a file.",
    ),
}
_WARNINGS = {
    "declined": "The user declined this. Do not try it again, in any way",
    "unknown": "This may have taken effect. Do not repeat it",
    "done": "Already done. Do not repeat it, even to correct it",
}


async def evaluate(
    view: View,
    sandbox: Sandbox,
    model: Model,
    mask: Mask,
    record: Record,
    checklist: Checklist | None = None,
    reread: Reread | None = None,
) -> Verdict:
    """Judge the current reply. The verdict has feedback only when another attempt could help."""
    happened, reply = happenings(view.task.steps), view.turn.reply
    if reply and reply.ending in _ENDINGS:
        summary, feedback = _ENDINGS[reply.ending]
        verdict = Verdict(status="not_met", summary=summary, feedback=feedback)
    else:
        if not (checklist := checklist or current_checklist(view)):
            with suppress(Exception):  # the criteria's own lines will do
                checklist = await draw_checklist(view, None, model, mask, record)
        checks = None
        try:
            # A click's result is only what changed at that moment.
            on_pages = [view.task.steps[each.step - 1] for each in happened if each.kind == "web"]
            page = await reread(on_pages[-1]) if reread and on_pages else ""
            case, checks = await asyncio.to_thread(_prepare, view, sandbox, mask, checklist, page, model.about)
            ruling, findings = await _hear(case, checks.doubts, model, record, reread)
            await asyncio.to_thread(checks.run, ruling)
            verdict = _decide(case, ruling, findings + checks.faults, happened)
            verdict.varies, verdict.nothing_new = ruling.varies, ruling.nothing_new
        except Exception as error:
            verdict = Verdict(status="unchecked", summary=f"The answer could not be checked. {explain(error)}")
            verdict.points = [fault.point for fault in checks.faults] if checks else []
        verdict.unconfirmed = checks.unconfirmed if checks else []
    verdict.happened, verdict.undone = happened, [each.text for each in left_undone(happened)]
    verdict.read_sources = any(consults(step) and step.outcome == "done" for step in view.task.steps)
    return verdict


def _prepare(
    view: View, sandbox: Sandbox, mask: Mask, checklist: Checklist | None, page: str, judge: Profile
) -> tuple[Case, SourceCheck]:
    points = points_of(checklist, view.task.criteria)
    criteria, reply = "\n".join(point.criterion for point in points), view.turn.reply.text if view.turn.reply else ""
    files = gather_files(view, criteria, reply, sandbox, mask)
    exhibits = exhibits_of(view, criteria, reply, files, page, mask, budget(judge))
    return Case(view, points, reply, files, exhibits, judge), SourceCheck(view, reply, files, judge.is_small)


async def _hear(
    case: Case, doubts: list[str], model: Model, record: Record, reread: Reread | None
) -> tuple[Ruling, list[AuditedPoint]]:
    """The judge may ask once to see more, and gets one chance to put right what the record contradicts."""
    kinds = {each.kind for each in happenings(case.view.task.steps) if each.took_effect} & {"web", "tool"}
    offered = {
        "elsewhere": any(kinds - {need.effect} for need in case.needs if need.effect not in ("none", None)),
        "unsourced": doubts,
        **dict.fromkeys(("varies", "nothing_new"), case.view.task.started.standing),
        "look": kinds or any(each.text not in each.shown for each in case.exhibits),
    }
    keys = [key for key, is_of_use in offered.items() if is_of_use]
    listed = "\n".join(doubt[:300] for doubt in doubts[:_MOST_DOUBTS])
    evidence = fenced(case.exhibits + [Exhibit("doubts", "", "no source found", "", 0, shown=listed)] * bool(doubts))
    messages: list[BaseMessage] = [
        SystemMessage("\n".join([prompt("judge"), *(prompt(f"judge_{key}") for key in keys)])),
        HumanMessage("\n".join(["<criteria>", *(need.criterion for need in case.needs), "</criteria>", evidence])),
    ]
    is_last = has_looked = False
    while True:
        lines, sources = [need.criterion for need in case.needs], [each.source for each in case.exhibits]
        ruling = await ask_judge(model, messages, record, keys, lines, sources)
        if ruling.look and not has_looked:
            has_looked, keys = True, [key for key in keys if key != "look"]
            found = [await _look(case, look, reread) for look in ruling.look[:_MOST_LOOKS]]
            answer = f"{fenced(found)}\nNow give the whole ruling."
        else:
            audit = await asyncio.to_thread(Audit, case, ruling, is_last=is_last)
            if is_last or not audit.objections or _asks_the_user(case, ruling):
                return ruling, audit.findings
            is_last, answer = True, "\n".join(["Give the whole ruling again, with these put right:", *audit.objections])
        messages += [AIMessage(ruling.model_dump_json(exclude_defaults=True)), HumanMessage(answer)]


async def _look(case: Case, look: Look, reread: Reread | None) -> Exhibit:
    if not (exhibit := find_exhibit(look.source, case.exhibits)):
        return Exhibit(look.source[:50], "", "there is no such source", "", 0)
    step = next((step for step in case.view.task.steps if exhibit.source == f"step:{step.number}"), None)
    if look.again and step and reread and (text := await reread(step)):
        exhibit = Exhibit(f"again:{step.number}", f"{exhibit.origin}, read again", "as it is now", text, 0)
        case.exhibits.append(exhibit)
    elif look.again:
        exhibit = replace(exhibit, note="it cannot be read again, so this is the earlier result")
    return replace(exhibit, shown=best_passages(exhibit.text, look.find, budget(case.judge) // (2 * _MOST_LOOKS)))


def _asks_the_user(case: Case, ruling: Ruling) -> bool:
    """A request need not end in a question mark, but then it must be quoted, and the work must be unfinished."""
    is_unfinished = not all(point.met for point in ruling.criteria)
    has_mark = bool(_QUESTION_MARK.search(without_programs(case.reply)))
    if case.judge.is_small:  # it calls any sentence a question
        return ruling.user_input_needed and is_unfinished and has_mark
    is_quoted = is_in(ruling.question, case.reply)
    is_marked = has_mark and (is_quoted or not ruling.question)
    return ruling.user_input_needed and bool(is_marked or (is_quoted and is_unfinished))


def _decide(case: Case, ruling: Ruling, findings: list[AuditedPoint], happened: list[Happening]) -> Verdict:
    points = [finding.point for finding in findings]
    failed = sorted((point for point in points if not point.met), key=lambda point: point.reason == UNRULED)
    if _asks_the_user(case, ruling):
        return Verdict(status="needs_you", summary="Sidekick needs your answer to go on.", points=points)
    if not failed:
        return Verdict(status="met", summary=_MET_BY_A_SMALL_JUDGE if case.judge.is_small else ALL_MET, points=points)
    if failed[0].reason == UNRULED:
        summary = f"The answer could not be checked. The evaluator gave no ruling on “{failed[0].criterion}”."
        return Verdict(status="unchecked", summary=summary, points=points)
    summary = failed[0].reason.strip() or f"Not met: {failed[0].criterion}"
    summary += f" In all, {len(failed)} points are not met." * (len(failed) > 1)
    return Verdict(status="not_met", summary=summary, points=points, feedback=_feedback(ruling, findings, happened))


def _feedback(ruling: Ruling, findings: list[AuditedPoint], happened: list[Happening]) -> str:
    judged_mendable = any(found.advice and found.is_judges for found in findings)
    # A judge that fails a point and gives no feedback is saying that no attempt can meet it.
    is_hopeless = judged_mendable and not ruling.feedback.strip() and not ruling.user_input_needed
    advice = [finding.advice for finding in findings if finding.is_false_claim or not is_hopeless]
    failed = sorted((found for found in findings if not found.point.met), key=lambda found: not found.advice)
    for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！])", ruling.feedback) if judged_mendable else []:
        about = max(failed, key=lambda found: likeness(sentence, found.point.criterion))
        advice.append(about.advice and sentence)  # but not what is about an action that is closed
    if not any(advice):
        return ""
    outcomes = {each.text: "done" if each.took_effect else each.outcome for each in happened if each.kind != "file"}
    warnings = [f"{_WARNINGS[outcome]}: {text}" for text, outcome in outcomes.items() if outcome in _WARNINGS]
    return "\n".join([*(f"- {line}" for line in dict.fromkeys(advice) if line), *warnings])
