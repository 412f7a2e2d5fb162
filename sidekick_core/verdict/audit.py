"""Holds the judge's ruling against the record: its quotes must be real, and its actions must have happened."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from sidekick_core.conversation.verdicts import Happening, JudgedPoint, Quote, Requirement
from sidekick_core.conversation.view import View
from sidekick_core.sourcing.money import numbers_in, without_programs
from sidekick_core.sourcing.provenance import consults
from sidekick_core.verdict.evidence import Exhibit
from sidekick_core.verdict.files import File, is_called, names_in
from sidekick_core.verdict.jobs import job_faults
from sidekick_core.verdict.judge import AuditedPoint, Claim, PointRuling, Ruling
from sidekick_core.verdict.matching import EffectMatcher, Match, is_final
from sidekick_core.verdict.quotes import find_exhibit, is_in, is_quoted_from
from sidekick_core.verdict.wording import cover, likeness

_MOST_OF_A_QUOTE = 200
_RECONSIDER = "Keep it only if it claims one. Check minor, and give the effect tool if a tool of the user's did it."
_QUESTION_MARK = re.compile(r"[?؟](?![A-Za-z\d=&])|[？՞፧]|[α-ωά-ώ][;\u037e]")
_DO_IT = "Do it now if the user asked for it, or say why you did not."
_DO_THE_REST = "See first what is there, and do only what is missing. If all is there, show it."
# A line of code's own among the criteria, so that the judge must rule on it.
NOTHING_UNASKED = "Each step marked UNASKED did only what the user asked for, or what that needed"
UNRULED = "The evaluator gave no ruling on this."


@dataclass
class Case:
    """All that the judge is asked about."""

    view: View
    needs: list[Requirement]
    reply: str
    happened: list[Happening]
    files: list[File] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    unasked: set[int] = field(default_factory=set)  # the steps with an effect that no point asks for


def has_question(reply: str) -> bool:
    return bool(_QUESTION_MARK.search(without_programs(reply)))


class Audit:
    def __init__(self, case: Case, ruling: Ruling, *, is_last: bool) -> None:
        self._case, self._effects = case, EffectMatcher(case.view.task.steps, case.files)
        self.ruling = ruling
        self.objections: list[str] = []  # what the judge may be able to put right
        on_unasked = [it for it in ruling.criteria if case.unasked and likeness(it.criterion, NOTHING_UNASKED) > 0.5]
        pairs = self._pair([each for each in ruling.criteria if each not in on_unasked], is_last)
        order = sorted(range(len(pairs)), key=lambda at: self._precedence(*pairs[at]), reverse=True)
        found = {at: self._examine(*pairs[at]) for at in order}
        self.findings = [found[at] for at in range(len(pairs))]
        self._examine_unasked(on_unasked, [point for _, point in pairs])
        self.findings += job_faults(case.view.task)
        failed = {need.effect for need, point in pairs if not point.met}
        claims = {claim.quote: claim for claim in ruling.claims}
        by_tool = any(need.effect in ("tool", None) or point.elsewhere for need, point in pairs)
        on_a_site = {need.effect for need, point in pairs if point.elsewhere and point.met}
        made = [claim for claim in claims.values() if claim.effect not in {"none", *failed}]
        self._examine_claims(made, by_tool, on_a_site)
        if all(need.effect is None for need in case.needs) and not failed:
            self._examine_attempts()

    @property
    def asks_the_user(self) -> bool:
        """A request need not end in a question mark, but then it must be quoted, and the work must be unfinished."""
        ruling, reply = self.ruling, self._case.reply
        is_quoted, is_unfinished = is_in(ruling.question, reply), not all(point.met for point in ruling.criteria)
        is_marked = has_question(reply) and (is_quoted or not ruling.question)
        return ruling.user_input_needed and (is_marked or (is_quoted and is_unfinished))

    def _pair(self, ruled: list[PointRuling], is_last: bool) -> list[tuple[Requirement, PointRuling]]:
        needs, pairs = self._case.needs, []
        covers = cover([need.criterion for need in needs], [point.criterion for point in ruled], loosely=is_last)
        for need, found in zip(needs, covers, strict=True):
            points = [ruled[at] for at in found]
            if not points:
                self.objections.append(f"No entry covers “{need.criterion}”. Copy its words.")
                pairs.append((need, PointRuling(criterion=need.criterion, reason=UNRULED, met=False)))
            elif need.effect is not None:
                point = min(points, key=lambda each: (each.met, each.kind != "action")).model_copy()
                point.criterion, point.evidence = need.criterion, [q for each in points for q in each.evidence]
                pairs.append((need, point))
        # With no effect to go by, the judge's own points stand. So does a fault that it found beside the checklist.
        classed = {at for need, found in zip(needs, covers, strict=True) if need.effect for at in found}
        unclassed = {at for need, found in zip(needs, covers, strict=True) if not need.effect for at in found}
        own = [point for at, point in enumerate(ruled) if at in unclassed or not (at in classed or point.met)]
        return pairs + [(Requirement(criterion=point.criterion), point.model_copy()) for point in own]

    def _cited(self, point: JudgedPoint) -> set[int]:
        exhibits = (find_exhibit(quote.source, self._case.exhibits) for quote in point.evidence)
        sources = {exhibit.source for exhibit in exhibits if exhibit}
        files = {each.step for each in self._effects.happened if f"file:{each.target}" in sources}
        return files | {int(source[5:]) for source in sources if source.startswith("step:")}

    def _precedence(self, need: Requirement, point: PointRuling) -> tuple[object, ...]:
        is_due = not need.conditional or point.kind == "action"
        return point.met, is_due, *self._effects.affinity(need, self._cited(point))

    def _examine(self, need: Requirement, point: PointRuling) -> AuditedPoint:
        misquotes, cited, judged_met = self._verify_quotes(point), self._cited(point), point.met
        jobs = [job for job in self._case.view.task.jobs if need.effect in job.kinds or point.elsewhere]
        match, left_out = Match(), sum(job.counts["left_out"] for job in jobs)
        if need.count > 1 and left_out:  # the user took those rows out of the batch
            need = need.model_copy(update={"count": max(1, need.count - left_out)})
        if need.effect not in ("none", None) or (need.effect is None and point.kind == "action"):
            stand_ins = ("web", "tool") if point.elsewhere and cited else ()
            match = self._effects.match(need, cited, stand_ins=stand_ins, shared=need.effect is None)
            if match.done and not match.missed and len(match.done) < need.count and self._did_all(need, point, match):
                match.lack = ""
        if judged_met and (lack := self._lack(need, point, match, cited)):
            point.met, point.reason = False, lack
            advice = f"Not shown: {point.criterion} {lack} {_DO_THE_REST if match.done else _DO_IT}"
        elif judged_met and misquotes:
            self.objections += [f"{misquote}. Copy exactly, or mark the point not met." for misquote in misquotes]
            point.met, point.reason = False, "The words that the evaluator quoted for this are not in their source."
            advice = f"No evidence was found for “{point.criterion}”. Make sure that it holds, and show it plainly."
        else:
            advice = f"{point.criterion}: {point.reason}"
        if point.met and match.done and not match.lack:
            self._cite(point, match)
        stuck = any(each.step in cited and each.outcome in ("declined", "unknown") for each in self._effects.happened)
        is_futile = point.met or match.is_closed or stuck or point.reason == UNRULED
        return AuditedPoint(JudgedPoint(**point.model_dump()), "" if is_futile else advice, is_judges=not judged_met)

    def _examine_unasked(self, rulings: list[PointRuling], others: list[PointRuling]) -> None:
        """The judge must rule on each such effect, unless it took it as proof of a point. No retry can undo one."""
        case, criterion = self._case, "Nothing was done that you did not ask for"
        if not rulings and case.unasked.difference(*map(self._cited, others)):
            self.objections.append(f"No entry covers “{NOTHING_UNASKED}”. Copy its words.")
            self.findings.append(AuditedPoint(JudgedPoint(criterion=criterion, reason=UNRULED, met=False)))
        for point in (point for point in rulings if not point.met):
            self._verify_quotes(point)
            point.criterion = criterion
            self.findings.append(AuditedPoint(JudgedPoint(**point.model_dump())))
            steps = case.unasked & self._cited(point) or case.unasked
            for each in case.happened:
                each.unasked = each.step in steps

    def _did_all(self, need: Requirement, point: PointRuling, match: Match) -> bool:
        """One action may do many items, as an import does, if its result gives their number or the judge shows it."""
        steps, first = self._case.view.task.steps, min(each.step for each in match.done)
        afterwards = {each.source for each in self._case.exhibits if each.number >= first and each.source != "reply"}
        quotes = [each.quote for each in point.evidence if each.source in afterwards]
        result = steps[first - 1].result if len(match.done) == 1 and need.effect in ("web", "tool") else ""
        is_counted = any(numbers_in(line) - {0} == {need.count} for line in result.splitlines())  # not "12 of 30"
        return is_counted or (need.effect not in ("push", "file") and point.in_bulk and bool(quotes))

    def _verify_quotes(self, point: JudgedPoint) -> list[str]:
        quotes, point.evidence, misquotes = point.evidence, [], []
        for quote in (quote for quote in quotes if quote.quote.strip()):
            exhibit = find_exhibit(quote.source, self._case.exhibits)
            if exhibit and is_quoted_from(quote.quote, exhibit):
                point.evidence.append(Quote(source=exhibit.source, quote=quote.quote, origin=exhibit.origin))
            else:
                misquotes.append(f"“{quote.quote[:_MOST_OF_A_QUOTE]}” is not in {quote.source}")
        return misquotes

    def _lack(self, need: Requirement, point: JudgedPoint, match: Match, cited: set[int]) -> str:
        """Why a point that the judge passed is not met after all."""
        steps, is_optional = self._case.view.task.steps, need.conditional or need.count < 1
        worked = any(step.outcome == "done" for step in steps)
        if need.effect in ("none", None) and point.kind == "action" and not match.lack:
            # Only the judge takes it for an action. Unless it quotes another, it may be one that came to nothing.
            meant = (each for each in self._effects.happened if each.step in cited or not cited)
            match.missed = next(filter(self._effects.is_unmended, meant), None)
            match.lack = match.missed.line if match.missed else "" if worked else "No step did this."
        if match.lack and is_optional and point.kind == "answer" and not match.missed:
            has_read = any(consults(step) and step.outcome == "done" for step in steps)
            if need.count < 1 or any(has_read or quote.source != "reply" for quote in point.evidence):
                return ""
            self.objections.append(f"Quote the source that shows that “{point.criterion}” was not due.")
            return "Nothing shows that this was not due."
        if match.lack and not match.missed and (is_optional or need.effect in ("none", None)):
            self.objections.append(f"No step did “{point.criterion}”. If no action was due, its kind is answer.")
        return match.lack

    def _cite(self, point: JudgedPoint, match: Match) -> None:
        """Adds the step or file that an action rests on, where the judge gave none."""
        point.kind = "action"
        point.reason += "".join(f" {each.line}" for each in match.done[:1] if each.outcome == "edited")
        sources = [f"file:{each.target}" for each in match.done] + [f"step:{each.step}" for each in match.done]
        if not any(quote.source in sources for quote in point.evidence):
            for exhibit in [each for source in sources for each in self._case.exhibits if each.source == source][:1]:
                quote = exhibit.text[:_MOST_OF_A_QUOTE].strip() or exhibit.note
                point.evidence.append(Quote(source=exhibit.source, quote=quote, origin=exhibit.origin))

    def _examine_claims(self, claims: list[Claim], by_tool: bool, on_a_site: Collection[str | None]) -> None:
        """The task's actions may have been done `by_tool` of the user's, and some kinds `on_a_site`, as in webmail."""
        case = self._case
        now = EffectMatcher(case.view.task.steps, case.files)
        ever = EffectMatcher([*case.view.steps.values()], case.files)
        current = {need.effect for need in case.needs} | {each.kind for each in now.happened}
        for claim in claims:
            # A reply may look back on an earlier task's action, unless this one has to do with the same kind.
            effects = now if claim.effect in current else ever
            need = Requirement(criterion=claim.quote, effect=claim.effect, minor=claim.minor)
            stand_ins = (("tool",) if by_tool else ()) + (("web",) if claim.effect in on_a_site else ())
            match = effects.match(need, set(), stand_ins=stand_ins, shared=claim.effect in ("web", "memory"))
            if not match.lack or (claim.effect == "file" and self._are_there(names_in(claim.quote))):
                continue
            quote = claim.quote[:_MOST_OF_A_QUOTE]
            if not is_in(claim.quote, case.reply):
                self.objections.append(f"“{quote}” is not in the reply. Copy the claim exactly, or leave it out.")
            else:
                self.objections.append(f"No {claim.effect} effect bears out “{quote}”. {_RECONSIDER}")
                criterion = f"The answer says: “{quote}”"
                point = JudgedPoint(criterion=criterion, kind="action", reason=match.lack, met=False)
                advice = f"Your reply says “{quote}”. {match.lack} Say only what was done."
                self.findings.append(AuditedPoint(point, advice, is_false_claim=True))

    def _are_there(self, names: list[str]) -> bool:
        """A reply may point to a file that it read and left as it was, unless writing it came to nothing."""
        tried = [each.target for each in self._effects.happened if self._effects.is_unmended(each)]
        paths = [file.path for file in self._case.files if file.has_content and file.path not in tried]
        read = {source.location for step in self._case.view.steps.values() for source in step.facts.sources}
        return bool(names) and all(any(is_called(path, name) for path in read & {*paths}) for name in names)

    def _examine_attempts(self) -> None:
        """With no checklist, a message that would not go out was due, and so was an attempt that the criteria name."""
        criteria = " ".join(need.criterion for need in self._case.needs).casefold()
        done = {(each.kind, each.target) for each in self._effects.happened if each.took_effect}
        for each in (each for each in self._effects.happened if (each.kind, each.target) not in done):
            is_named = (each.target if each.kind == "file" else each.kind).casefold() in criteria
            if is_named or (is_final(each) and each.outcome in ("failed", "unknown")):
                criterion = "What was begun went through"
                point = JudgedPoint(criterion=criterion, kind="action", reason=each.line, met=False)
                self.findings.append(AuditedPoint(point))
                return
