"""What code checks in the answer, the files and the messages: that links and amounts have a source."""

import re
from urllib.parse import unquote

from sidekick_core.conversation.events import JudgedPoint
from sidekick_core.conversation.happenings import effects_of
from sidekick_core.conversation.view import View
from sidekick_core.net.links import Link
from sidekick_core.net.links_in_text import citations_in
from sidekick_core.sourcing.amounts import AmountCheck
from sidekick_core.sourcing.money import without_programs
from sidekick_core.sourcing.provenance import Provenance, text_of, unused_addresses
from sidekick_core.verdict.files import File, is_called, names_in
from sidekick_core.verdict.judge import AuditedPoint, Ruling
from sidekick_core.verdict.quotes import is_in
from sidekick_core.verdict.wording import listed

_PROGRAM_FILE = re.compile(r"\.(?:py|sh|js|ts|sql|php|ps1|css|svg|xml)$", re.IGNORECASE)
_LOCAL_LINK = re.compile(r"(?<!!)\[[^][]*\]\(<?(?:sandbox:)?([^():#?<>\n]{1,300})>?\)")
_MESSAGES = {"push": "the push notification that was sent", "mail": "the mail that was sent"}
_MEND_AN_AMOUNT = "Use the source's figure, show the amounts that it comes from, or call it an estimate, with ~."


class SourceCheck:
    """Run before the judge, to find the `doubts` to put to it, and again with its ruling."""

    def __init__(self, view: View, reply: str, files: list[File], judge_is_small: bool) -> None:
        self._view, self._reply, self._files, self._seen = view, reply, files, Provenance(view)
        self._texts, self._judge_is_small = {"the answer": reply}, judge_is_small
        for file in files:
            if file.written and file.path in self._seen.own_files and file.text and not _PROGRAM_FILE.search(file.path):
                self._seen.take_in_file(file.text)
                self._texts[file.path] = file.text
        self.run(Ruling(criteria=[]))

    def run(self, ruling: Ruling) -> None:
        self.faults: list[AuditedPoint] = []
        self.unconfirmed: list[str] = []
        self.doubts: list[str] = []
        if self._view.turn.reply and self._view.turn.reply.ending == "out_of_calls":
            self._fail("There is an answer", "The budget ran out before there was an answer.", "")
        unused = unused_addresses(self._view)
        if unused and self._judge_is_small:  # nobody can tell whether the answer needed it
            advice = "Read it with fetch_page, unless the user said not to."
            self._fail("The page that you named was read", f"{listed(unused)} was never opened.", advice)
        self._check_links(ruling)
        says_it_looked = any(claim.effect == "none" and is_in(claim.quote, self._reply) for claim in ruling.claims)
        amounts = AmountCheck(self._view, self._seen, ruling.unsourced, says_it_looked=says_it_looked or bool(unused))
        sent = [
            (_MESSAGES[effect.kind], text_of(step.final_args), "")
            for step in self._view.task.steps
            for effect in effects_of(step)[:1]
            if effect.kind in _MESSAGES and effect.action != "draft" and step.outcome == "done"
        ]
        for place, text, remedy in [*((place, text, _MEND_AN_AMOUNT) for place, text in self._texts.items()), *sent]:
            invented, unconfirmed = amounts.review(text)
            self.unconfirmed += [amount for amount in unconfirmed if amount not in self.unconfirmed]
            self.doubts += [f"{amount} in {place}" for amount in invented + unconfirmed]
            if invented:
                reason = f"No source or calculation bears out {listed(invented)} in {place}."
                self._fail(f"Amounts in {place} have a source", reason, remedy)

    def _check_links(self, ruling: Ruling) -> None:
        tried = {Link.parse(str(step.args["url"])).page for step in self._view.steps.values() if "url" in step.args}
        admitted = " ".join(each.item for each in ruling.unsourced if each.admitted)
        for place, text in self._texts.items():
            cited = citations_in(re.sub(r"xmlns\S+", "", without_programs(text)))
            unseen = list(dict.fromkeys(readings[0] for readings in cited if not self._seen.has_seen(readings)))
            # An address that would not open may be named as such.
            would_not_open = [url for url in unseen if Link.parse(url).page in tried]
            self.doubts += [f"{url} in {place}" for url in would_not_open]
            if unseen := [url for url in unseen if not (url in would_not_open and url in admitted)]:
                reason = f"No page, result, file or message of yours held {listed(unseen)}, given in {place}."
                self._fail(f"Links in {place} were seen", reason, "Open it to confirm it, or take it out.")
        targets = " ".join(_LOCAL_LINK.findall(re.sub(r"(?s)```.*?```|`[^`\n]*`|\]\(www\.", "", self._reply)))
        for name in names_in(unquote(targets)):
            if not any(file.size is not None and is_called(file.path, name) for file in self._files):
                advice = "Write it, or take the link out."
                self._fail(f"The answer links to {name}", f"{name} does not exist.", advice)

    def _fail(self, criterion: str, reason: str, advice: str) -> None:
        point = JudgedPoint(criterion=criterion, reason=reason, met=False)
        self.faults.append(AuditedPoint(point, advice and f"{reason} {advice}", is_false_claim=True))
