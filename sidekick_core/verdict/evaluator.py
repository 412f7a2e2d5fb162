"""From a task's record to its verdict. The judge gives an opinion; the status is worked out here."""

import asyncio
import re

from sidekick_core.conversation.happenings import happenings, left_undone
from sidekick_core.conversation.verdicts import ALL_MET, Checklist, Happening, Verdict
from sidekick_core.conversation.view import View
from sidekick_core.models.chat import Model
from sidekick_core.models.faults import explain
from sidekick_core.sourcing.provenance import consults
from sidekick_core.verdict.audit import UNRULED, Audit, Case, has_question
from sidekick_core.verdict.checklist import draw_checklist, points_of
from sidekick_core.verdict.evidence import Records, exhibits_of
from sidekick_core.verdict.files import gather_files
from sidekick_core.verdict.hearing import Hearing
from sidekick_core.verdict.jobs import items_left
from sidekick_core.verdict.judge import AuditedPoint, PointRuling, Record, Ruling
from sidekick_core.verdict.matching import EffectMatcher
from sidekick_core.verdict.parts import Layout, lay_out
from sidekick_core.verdict.source_check import SourceCheck
from sidekick_core.verdict.wording import likeness

_MOST_OF_A_QUERY, _MOST_WARNINGS = 1_500, 30
_BY_CODE_ALONE = (
    "Code found no fault in what was done. The model is too small to judge the answer, so check it yourself."
)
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
    view: View, records: Records, model: Model, record: Record, checklist: Checklist | None = None
) -> Verdict:
    """Judge the current reply. The verdict has feedback only when another attempt could help."""
    happened, reply = happenings(view.task.steps), view.turn.reply
    if reply and reply.ending in _ENDINGS:
        summary, feedback = _ENDINGS[reply.ending]
        verdict = Verdict(status="not_met", summary=summary, feedback=feedback)
    else:
        sources, unlisted, sandbox, mask = None, "", records.sandbox, records.mask
        try:
            checklist = checklist or await draw_checklist(view, None, model, mask, record)
        except Exception as error:  # the criteria's own lines can still show a fault, but not that all was done
            unlisted = f"No checklist could be drawn, so nothing shows that every action was taken. {explain(error)}"
        try:
            case = Case(view, points_of(checklist, view.task.criteria), reply.text if reply else "", happened)
            case.files = await asyncio.to_thread(gather_files, view, _criteria(case), case.reply, sandbox, mask)
            sources = await asyncio.to_thread(SourceCheck, view, case.reply, case.files, model.about.is_small)
            if model.about.is_small:
                verdict = await asyncio.to_thread(_by_code_alone, case, sources)
            else:
                verdict = await _judged(Hearing(case, model, record, records), sources)
        except Exception as error:
            verdict = Verdict(status="unchecked", summary=f"The answer could not be checked. {explain(error)}")
            verdict.points = [fault.point for fault in sources.faults] if sources else []
        if unlisted and (verdict.status == "met" or verdict.by_code_alone):
            verdict.status, verdict.summary, verdict.by_code_alone = "unchecked", unlisted, False
        verdict.unconfirmed = sources.unconfirmed if sources else []
    verdict.happened, verdict.undone = happened, [each.text for each in left_undone(happened)]
    verdict.undone += items_left(view.task)
    verdict.read_sources = any(consults(step) and step.outcome == "done" for step in view.task.steps)
    return verdict


def _criteria(case: Case) -> str:
    return "\n".join(need.criterion for need in case.needs)


def _by_code_alone(case: Case, sources: SourceCheck) -> Verdict:
    """A small model passes wrong answers, and takes minutes over it. So it is not asked, and nothing is Met."""
    case.needs = [need.model_copy(update={"count": 0}) if need.conditional else need for need in case.needs]
    ruling = Ruling(criteria=[PointRuling(criterion=need.criterion, reason="", met=True) for need in case.needs])
    faults = [each for each in Audit(case, ruling, is_last=True).findings + sources.faults if not each.point.met]
    if not faults:
        return Verdict(status="unchecked", summary=_BY_CODE_ALONE, by_code_alone=True)
    return _decide(ruling, faults, case.happened, asks_the_user=has_question(case.reply) and not sources.faults)


async def _judged(hearing: Hearing, sources: SourceCheck) -> Verdict:
    case, records, steps = hearing.case, hearing.records, hearing.case.view.task.steps
    # A click's result is only what changed at that moment.
    on_pages = [steps[each.step - 1] for each in case.happened if each.kind == "web"]
    page = await records.reread(on_pages[-1]) if records.reread and on_pages else ""
    # Over half of the context is kept for the instructions, a second look and the reply.
    layout = await asyncio.to_thread(_lay_out, case, page, records, hearing.model.about.context_tokens * 3 // 2)
    audit = await hearing.hear(layout, sources.doubts)
    await asyncio.to_thread(sources.run, ruling := audit.ruling)
    verdict = _decide(ruling, audit.findings + sources.faults, case.happened, asks_the_user=audit.asks_the_user)
    verdict.varies, verdict.nothing_new = ruling.varies, ruling.nothing_new
    verdict.coverage = layout.coverage(len(steps), case.files)
    return verdict


def _lay_out(case: Case, page: str, records: Records, most: int) -> Layout:
    criteria, steps = _criteria(case), case.view.task.steps
    # A download or an attachment that was opened is saved as a file, but is only read.
    case.unasked = EffectMatcher([step for step in steps if step.effects], case.files).unasked(case.needs)
    exhibits = exhibits_of(case.view, criteria, case.files, page, case.unasked, records)
    layout = lay_out(exhibits, f"{criteria[:_MOST_OF_A_QUERY]}\n{case.reply[:_MOST_OF_A_QUERY]}", most)
    shown = {each.source: each for each in layout.whole}
    case.exhibits = [shown.get(each.source, each) for each in exhibits]
    return layout


def _decide(ruling: Ruling, findings: list[AuditedPoint], happened: list[Happening], *, asks_the_user: bool) -> Verdict:
    points = [finding.point for finding in findings]
    failed = sorted((point for point in points if not point.met), key=lambda point: point.reason == UNRULED)
    if asks_the_user:
        return Verdict(status="needs_you", summary="Sidekick needs your answer to go on.", points=points)
    if not failed:
        return Verdict(status="met", summary=ALL_MET, points=points)
    if failed[0].reason == UNRULED:
        summary = f"The answer could not be checked. The evaluator gave no ruling on “{failed[0].criterion}”."
        return Verdict(status="unchecked", summary=summary, points=points)
    summary = failed[0].reason.strip() or f"Not met: {failed[0].criterion}"
    if len(failed) > 1:
        summary += f" In all, {len(failed)} points are not met."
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
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS:] = [f"Nor repeat any of the {len(warnings) - _MOST_WARNINGS} further actions."]
    return "\n".join([*(f"- {line}" for line in dict.fromkeys(advice) if line), *warnings])
