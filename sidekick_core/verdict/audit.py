"""Holds the judge's ruling against the record: its quotes must be real, and its actions must have happened."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from sidekick_core.conversation.events import Point, Quote
from sidekick_core.conversation.view import Step, View
from sidekick_core.verdict import actions
from sidekick_core.verdict.actions import Kind
from sidekick_core.verdict.checks import Finding
from sidekick_core.verdict.evidence import Exhibit
from sidekick_core.verdict.files import File, endings_named_in, names_in
from sidekick_core.verdict.layout import sentences
from sidekick_core.verdict.phrases import CONDITIONAL, allows_doing_nothing
from sidekick_core.verdict.provenance import computes
from sidekick_core.verdict.quotes import find_exhibit, is_quoted_from

_LOOKS = re.compile(
    r"\b(?:(?:re)?search|look|read|open|visit|check|fetch|brows|find|found|us(?:e|ing)|comput|calculat|r[au]n)", re.I
)
_CHANGES = re.compile(r"\b(?:sen[dt]|deliver|forward|book|order|pa[iy]|submit|writ|wrote|sav|creat|add|updat)", re.I)
_SENDS = re.compile(r"\b(?:sen[dt]s?|deliver\w*|forward\w*)\b", re.IGNORECASE)
_CALLS_OFF = re.compile(r"\b(?:do not|don['’]t|no need|skip|forget|never ?mind|no)\b", re.IGNORECASE)
_TELL_ME = re.compile(r"\b(?:(?:tell|alert|notify|warn) me|let me know|push|notification)\b[^,]*\b(?:if|when)", re.I)
_MOST_OF_A_QUOTE = 200


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)  # the judge's points in order, then what it overlooked
    objections: list[str] = field(default_factory=list)  # what the judge may be able to put right


@dataclass(frozen=True)
class Case:
    """All that the judge is asked about."""

    view: View
    lines: list[str]
    reply: str
    files: list[File]
    exhibits: list[Exhibit]

    @cached_property
    def steps(self) -> list[Step]:
        return self.view.task.steps

    @property
    def _criteria(self) -> str:
        return "\n".join(self.lines)

    def audit(self, points: list[Point]) -> Audit:
        audit = Audit()
        audit.findings = [self._examine(point, audit.objections) for point in points]
        failed = [finding.point.criterion for finding in audit.findings if not finding.point.met]
        reported = [kind for criterion in failed for kind in actions.topics_of(criterion)]
        for kind, words, steps in self._demands():
            if kind not in reported and (fault := self._lack(kind, words, steps) or self._shortfall(kind)):
                audit.findings.append(fault)
                reported.append(kind)
        return audit

    def is_closed(self, kind: Kind, words: str = "") -> bool:
        """It was declined, may have happened or has happened, so the worker must not be sent back to it."""
        step = actions.deciding_step(kind, words, self.steps)
        closing = ("declined",) if kind.repeatable else ("declined", "unknown", "done")
        tried = [each for each in self.steps if kind.fits(each) and each.outcome in closing]
        # One that went out does not close a second that the criteria also ask for.
        asked = max(len(actions.sentences_demanding(kind, self._criteria)), actions.number_stated(kind, self._criteria))
        return step is not None and step.outcome in closing and (step.outcome != "done" or len(tried) >= asked)

    def _demands(self) -> list[tuple[Kind, str, list[Step]]]:
        """Actions that the criteria call for, and those that the user asked for and the reply says are done."""
        demands = [(kind, line, self.steps) for line in self.lines for kind in self._binding(actions.demands_of(line))]
        words = "\n".join(self.view.task.user_words + self.lines)
        asked, anew = actions.demands_of(words, conditional=True), actions.new_requests_in(words)
        claimed = [kind for kind in actions.claims_of(self.reply) if kind in asked] if asked else []
        return demands + [
            (kind, "What the answer reports was done", self.steps if kind in anew else [*self.view.steps.values()])
            for kind in claimed
        ]

    def _shortfall(self, kind: Kind) -> Finding | None:
        """Several messages are due and fewer went out. Lines count as several only where a message was left unsent."""
        tried = [step for step in self.steps if kind.plural and kind.fits(step)]
        done = [step for step in tried if step.outcome == "done"]
        if not done:
            return None
        # One that was begun after a decision is its rewording.
        unsent = [
            step
            for step in tried
            if step.decided and step not in done and all(other.at < step.decided.at for other in done)
        ]
        demanding = actions.sentences_demanding(kind, self._criteria)
        due = max(actions.number_stated(kind, self._criteria), min(len(demanding), len(done) + len(unsent)))
        if len(done) >= due:
            return None
        reason = f"Only {len(done)} of {due} went out."
        point = Point(criterion="Each message asked for is sent", kind="action", reason=reason, met=False)
        return Finding(point, "" if self.is_closed(kind) else f"{reason} Send what is missing, and nothing twice.")

    def _binding(self, kinds: list[Kind]) -> list[Kind]:
        return [kind for kind in kinds if not self._is_called_off(kind) and not self._is_optional(kind)]

    def _is_called_off(self, kind: Kind) -> bool:
        later = [part for words in self.view.task.user_words[1:] for part in sentences(words)]
        last_word = [part for part in later if kind in actions.topics_of(part)][-1:]
        return any(_CALLS_OFF.search(part) and kind not in actions.demands_of(part) for part in last_word)

    def _is_optional(self, kind: Kind) -> bool:
        """The criteria forbid it or ask for it only on a condition, or it is the notification of a watch."""
        optional, condition = [], False
        for line in self.lines:
            condition = bool(CONDITIONAL.search(line)) if line.endswith(":") else condition
            mentions = (part for part in sentences(line) if kind in actions.topics_of(part))
            optional += [condition or allows_doing_nothing(part) for part in mentions]
        request = sentences(self.view.task.started.request)
        is_watch = kind is actions.PUSH and any(_TELL_ME.search(part) and CONDITIONAL.search(part) for part in request)
        return is_watch or (bool(optional) and all(optional))

    def _examine(self, judged: Point, objections: list[str]) -> Finding:
        point = judged.model_copy(update={"evidence": []})
        misquotes = []
        for quote in (quote for quote in judged.evidence if quote.quote.strip()):
            exhibit = find_exhibit(quote.source, self.exhibits)
            if exhibit and is_quoted_from(quote.quote, exhibit):
                point.evidence.append(Quote(source=exhibit.source, quote=quote.quote, origin=exhibit.origin))
            else:
                misquotes.append(f"“{quote.quote[:_MOST_OF_A_QUOTE]}” is not in {quote.source}")
        advice = f"{point.criterion}: {point.reason}"
        if point.met and (fault := self._prove_action(point, objections)):
            return fault
        if point.met and misquotes:
            objections += [f"{misquote}. Copy exactly, or mark the point not met." for misquote in misquotes]
            point.met, point.reason = False, "The words that the evaluator quoted for this are not in their source."
            advice = f"No evidence was found for “{point.criterion}”. Make sure that it holds, and show it plainly."
        return Finding(point, "" if point.met or self._is_futile(point) else advice)

    def _prove_action(self, point: Point, objections: list[str]) -> Finding | None:
        """Adds the step or file that a met action rests on, or returns why there is none."""
        words = point.criterion
        demanded, topics = actions.demands_of(words), actions.topics_of(words)
        for kind in self._binding(demanded):
            if fault := self._lack(kind, words, self.steps):
                return fault
            self._cite(point, self._files_for(kind, words), actions.deciding_step(kind, words, self.steps))
        if demanded or point.kind != "action" or allows_doing_nothing(words) or self._binding(topics) != topics:
            return None
        files, step = self._files_for(actions.FILE, words) * (actions.FILE in topics), self._step_for(point, topics)
        if files or step:
            self._cite(point, files, step)
            return None
        if _CHANGES.search(words) and topics and (fault := self._lack(topics[0], words, self.steps)):
            return fault
        objections.append(f"No step that succeeded did “{words}”. If a reply can meet it, its kind is answer.")
        point.met, point.reason = False, "No step that succeeded shows that this was done."
        return Finding(point, "" if self._is_futile(point) else f"Nothing shows that “{words}” was done. Do it.")

    def _step_for(self, point: Point, topics: list[Kind]) -> Step | None:
        """For an action in looser words: a step of a kind that they mention, else any that changed something."""
        words, done = point.criterion, [step for step in self.steps if step.outcome == "done"]
        cited = self._cited(point, "done")
        if _LOOKS.search(words) and not _CHANGES.search(words):
            fitting = done
        elif kinds := topics or [actions.PUSH, actions.MAIL] * bool(_SENDS.search(words)):
            deciding = [actions.deciding_step(kind, words, self.steps) for kind in kinds if kind is not actions.FILE]
            fitting = [step for step in done if step in deciding]
        else:
            asked = [step for step in self.steps if step.asked]
            broke_off = asked and asked[-1].outcome != "done"
            fitting = [
                step
                for step in (cited if broke_off else done)
                if step.facts.files or (step.acts and not computes(step))
            ]
        return next((step for step in cited if step in fitting), fitting[-1] if fitting else None)

    def _cited(self, point: Point, *outcomes: str) -> list[Step]:
        sources = {quote.source for quote in point.evidence}
        return [step for step in self.steps if f"step:{step.number}" in sources and step.outcome in outcomes]

    def _cite(self, point: Point, files: list[File], step: Step | None) -> None:
        sources = [f"file:{file.path}" for file in files] + ([f"step:{step.number}"] if step else [])
        if not any(quote.source in sources for quote in point.evidence):
            for exhibit in [each for source in sources for each in self.exhibits if each.source == source][:1]:
                quote = exhibit.text[:_MOST_OF_A_QUOTE].strip() or exhibit.note
                point.evidence.append(Quote(source=exhibit.source, quote=quote, origin=exhibit.origin))
        point.kind = "action"

    def _files_for(self, kind: Kind, words: str) -> list[File]:
        files = [file for file in self.files if kind is actions.FILE and file.has_content]
        if names := tuple(name.casefold().rpartition("/")[2] for name in names_in(words)):
            return [file for file in files if file.path.casefold().endswith(names)]
        endings = endings_named_in(words)
        return [file for file in files if (file.written or file.required) and file.path.casefold().endswith(endings)]

    def _lack(self, kind: Kind, words: str, steps: list[Step]) -> Finding | None:
        step = actions.deciding_step(kind, words, steps)
        is_done = step is not None and step.outcome == "done"
        # This task's files are on the record as they are now, and say more than the step that wrote them.
        if self._files_for(kind, words) or (is_done and (kind is not actions.FILE or step not in self.steps)):
            return None
        reason, advice = kind.lack, "Do it now if the user asked for it, or say plainly why you did not."
        if step and step.outcome == "declined":
            reason, advice = f"You declined this step: {step.wording}.", ""
        elif step and step.outcome == "unknown" and not kind.repeatable:
            reason, advice = f"It is not known whether this step took effect: {step.wording}.", ""
        elif step:
            reason = (
                "The file is missing, empty or of another kind." if is_done else f"This step failed: {step.wording}."
            )
        point = Point(criterion=words, kind="action", reason=reason, met=False)
        return Finding(point, advice and f"Not shown: {words.rstrip('.')}. {reason} {advice}")

    def _is_futile(self, point: Point) -> bool:
        """The point is about nothing but actions that are closed."""
        if topics := actions.topics_of(point.criterion) or actions.topics_of(point.reason):
            tried = [kind for kind in topics if kind is actions.FILE or actions.deciding_step(kind, "", self.steps)]
            needed = tried + actions.demands_of(point.criterion)
            if needed:
                return all(self.is_closed(kind, point.criterion) for kind in needed)
        stuck = [step for step in self.steps if step.acts and step.outcome in ("declined", "unknown")]
        is_about_it = point.kind == "action" or re.search("declin|reject|unknown", point.reason, re.IGNORECASE)
        return bool(self._cited(point, "declined", "unknown") or (stuck and is_about_it))
