"""Holds the judge's ruling against the record: its quotes must be real, and its actions must have happened."""

import re
from dataclasses import dataclass, field

from sidekick_core.events import Point, Quote
from sidekick_core.verdict import actions
from sidekick_core.verdict.actions import Kind
from sidekick_core.verdict.checks import Finding
from sidekick_core.verdict.evidence import Exhibit
from sidekick_core.verdict.files import File, names_in
from sidekick_core.verdict.quotes import find_exhibit, is_quoted_from
from sidekick_core.view import Step, View

_LOOKS = re.compile(
    r"\b(?:search|look|read|open|visit|check|fetch|brows|find|found|us(?:e|ing)|comput|calculat|r[au]n)", re.I
)
_SENDS = re.compile(r"\b(?:sen[dt]|deliver|forward|book|order|pa[iy]|submit)", re.IGNORECASE)
_MOST_OF_A_QUOTE = 200


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)  # what the judge may be able to put right


@dataclass(frozen=True)
class Case:
    """All that the judge was asked about."""

    view: View
    lines: list[str]
    reply: str
    files: list[File]
    exhibits: list[Exhibit]

    @property
    def steps(self) -> list[Step]:
        return self.view.task.steps

    def audit(self, points: list[Point]) -> Audit:
        audit = Audit()
        for point in points:
            audit.findings.append(self._examine(point, audit.objections))
        failed = [finding.point.criterion for finding in audit.findings if not finding.point.met]
        reported = [kind for criterion in failed for kind in actions.topics_of(criterion)]
        for kind, words, steps in self._demands():
            if kind not in reported and (fault := self._lack(kind, words, steps)):
                audit.findings.append(fault)
                reported.append(kind)
        return audit

    def is_closed(self, kind: Kind, words: str = "") -> bool:
        """It was declined, may have happened or has happened, so the worker must not be sent back to it."""
        step = actions.deciding_step(kind, words, self.steps)
        closing = ("declined",) if kind.repeatable else ("declined", "unknown", "done")
        return step is not None and step.outcome in closing

    def _demands(self) -> list[tuple[Kind, str, list[Step]]]:
        """Actions that the criteria call for, and those that the user asked for and the reply says are done."""
        demands = [(kind, line, self.steps) for line in self.lines for kind in actions.demands_of(line)]
        asked = actions.demands_of("\n".join(self.view.task.user_words + self.lines), conditional=True)
        for kind in actions.claims_of(self.reply):
            if kind in asked:
                demands.append((kind, "What the answer says was done has been done", [*self.view.steps.values()]))
        return demands

    def _examine(self, judged: Point, objections: list[str]) -> Finding:
        point = Point(criterion=judged.criterion, kind=judged.kind, reason=judged.reason, met=judged.met)
        misquoted = []
        for quote in (quote for quote in judged.evidence if quote.quote.strip()):
            exhibit = find_exhibit(quote.source, self.exhibits)
            if exhibit and is_quoted_from(quote.quote, exhibit):
                point.evidence.append(Quote(source=exhibit.source, quote=quote.quote, origin=exhibit.origin))
            else:
                misquoted.append(f"“{quote.quote[:_MOST_OF_A_QUOTE]}” is not in {quote.source}")
        if not point.met:
            return Finding(point, "" if self._is_futile(judged) else f"{point.criterion}: {point.reason}")
        if fault := self._prove_action(point, objections):
            return fault
        if misquoted:
            objections += [f"{misquote}. Copy exactly, or mark the point not met." for misquote in misquoted]
            point.met, point.reason = False, f"The evidence given for this does not hold: {misquoted[0]}."
            advice = f"No evidence was found for “{point.criterion}”. Make sure that it holds, and show it plainly."
            return Finding(point, "" if self._is_futile(judged) else advice)
        return Finding(point)

    def _prove_action(self, point: Point, objections: list[str]) -> Finding | None:
        """Adds the step or file that a met action rests on, or returns why there is none."""
        words = point.criterion
        kinds = actions.demands_of(words)
        is_action = point.kind == "action" and not actions.is_forbidden_or_conditional(words)
        if is_action and not kinds:
            topics = actions.topics_of(words)
            kinds = [kind for kind in topics if kind in (actions.PUSH, actions.FILE) and not _LOOKS.match(words)]
        for kind in kinds:
            if fault := self._lack(kind, words, self.steps):
                return fault
            step = actions.deciding_step(kind, words, self.steps)
            self._cite(point, [f"file:{file.path}" for file in self._files_for(kind, words)], step)
        if is_action and not kinds:
            if step := self._step_for(point):
                self._cite(point, [], step)
            else:
                objections.append(
                    f"No step that succeeded did “{words}”. If the reply alone can meet it, it is an answer."
                )
                point.met, point.reason = False, "No step that succeeded shows that this was done."
                return Finding(
                    point, "" if self._is_futile(point) else f"Nothing shows that “{words}” was done. Do it."
                )
        return None

    def _step_for(self, point: Point) -> Step | None:
        """For an action of no known kind: a step that changed something, unless it only asks to look."""
        words = point.criterion
        only_looks = _LOOKS.search(words) and not _SENDS.search(words)
        asked = [step for step in self.steps if step.asked]
        if not only_looks and asked and asked[-1].outcome != "done" and not self._cited(point, "done"):
            return None
        fitting = [
            step for step in self.steps if step.outcome == "done" and (only_looks or step.acts or step.facts.files)
        ]
        if _SENDS.search(words):
            fitting = [step for step in fitting if any(k.fits(step) for k in actions.KINDS if not k.repeatable)]
        return next((step for step in self._cited(point, "done") if step in fitting), fitting[-1] if fitting else None)

    def _cited(self, point: Point, *outcomes: str) -> list[Step]:
        sources = {quote.source for quote in point.evidence}
        return [step for step in self.steps if f"step:{step.number}" in sources and step.outcome in outcomes]

    def _cite(self, point: Point, files: list[str], step: Step | None) -> None:
        sources = files + ([f"step:{step.number}"] if step else [])
        if not any(quote.source in sources for quote in point.evidence):
            for exhibit in [each for source in sources for each in self.exhibits if each.source == source][:1]:
                quote = (exhibit.arguments + exhibit.text)[:_MOST_OF_A_QUOTE].strip() or exhibit.note
                point.evidence.append(Quote(source=exhibit.source, quote=quote, origin=exhibit.origin))
        point.kind = "action"

    def _files_for(self, kind: Kind, words: str) -> list[File]:
        files = [file for file in self.files if kind is actions.FILE and file.has_content]
        named = [file for file in files for name in names_in(words) if file.path.casefold().endswith(name.casefold())]
        return named or [file for file in files if file.written or file.required]

    def _lack(self, kind: Kind, words: str, steps: list[Step]) -> Finding | None:
        step = actions.deciding_step(kind, words, steps)
        is_done = step is not None and step.outcome == "done"
        if self._files_for(kind, words) or (is_done and (kind is not actions.FILE or step not in self.steps)):
            return None
        reason, advice = kind.lack, "Do it now, or say plainly why you cannot."
        if step and step.outcome == "declined":
            reason, advice = f"You declined this step: {step.wording}.", ""
        elif step and step.outcome == "unknown" and not kind.repeatable:
            reason, advice = f"It is not known whether this step took effect: {step.wording}.", ""
        elif step and not is_done:
            reason = f"This step failed: {step.wording}."
        point = Point(criterion=words, kind="action", reason=reason, met=False)
        return Finding(point, advice and f"Not done: {words.rstrip('.')}. {reason} {advice}")

    def _is_futile(self, point: Point) -> bool:
        """The point is about nothing but actions that are closed."""
        topics = actions.topics_of(point.criterion) or actions.topics_of(point.reason)
        if topics:
            return all(self.is_closed(kind, point.criterion) for kind in topics)
        stuck = [step for step in self.steps if step.acts and step.outcome in ("declined", "unknown")]
        is_about_it = point.kind == "action" or re.search("declin|reject|unknown", point.reason, re.IGNORECASE)
        return bool(self._cited(point, "declined", "unknown") or (stuck and is_about_it))
