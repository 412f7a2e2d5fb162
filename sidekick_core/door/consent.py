"""Whether a call may run: its card, and the decision or rule that covers it.

Cards and decisions are in the journal, each decision tied to one card, so a second click, tab or process has nothing
left to decide. A card is made for each call in its turn, since a click can only be judged once the form is filled.
"""

import asyncio
import uuid
from collections.abc import Mapping
from urllib.parse import urlsplit

from langchain_core.tools import ToolException

from sidekick_core.abilities import Ability
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.batches import batch_covering, may_batch
from sidekick_core.conversation.approvals.rules import allowance, rule_for
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import declined_result
from sidekick_core.conversation.view import Step
from sidekick_core.door.calls import Call, Declined, Waiting, Withheld
from sidekick_core.door.exposure import Exposure
from sidekick_core.door.outbound import review_outbound
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import PUSH_LENGTH
from sidekick_core.privacy.vault import UnknownPlaceholder, mentions_card
from sidekick_core.sourcing.amounts import unconfirmed_amounts

UNASKED = "Do this without asking"
_REPEAT = "You approved this once already in this task. Approving would do it again."
_BY_SKILL = "Not run: the skill's code has done this ({}). If this is another action, call it yourself, outside code."


def revealed(journal: Journal, ability: Ability, args: e.Args) -> e.Args:
    """The one place where placeholders turn back into real values for a tool."""
    private = {name: value for name, value in args.items() if name in ability.reveals}
    try:
        bare_cards = ability.outbound is not None
        return args | journal.vault.reveal_for_use(private, bare_cards=bare_cards, in_urls=ability.offline)
    except UnknownPlaceholder as error:
        kept = " Card details are not kept across a restart." if mentions_card(str(error)) else ""
        raise ToolException(f"{error} has no known value.{kept} Ask the user to give it again.") from None


def _is_message(card: e.Approval) -> bool:
    return card.kind == "push" or card.is_letter


class Consent:
    def __init__(self, journal: Journal, abilities: Mapping[str, Ability]) -> None:
        self._journal, self._abilities = journal, abilities
        self._exposure = Exposure(journal)

    async def obtain(self, ability: Ability, call: Call, step: Step, afresh: bool = False) -> None:
        """Returns once the call may run. Otherwise raises `Waiting`, `Declined` or `Withheld`.

        `afresh` is for a tool that was held part way, where the step's earlier decision has been used up.
        """
        if step.decided and step.decided.decision == "reject":
            raise Declined(declined_result(step))
        overtaken = self._was_sent_by_edit(step)
        if step.waiting and not overtaken:
            raise Waiting
        card = await self.card(ability, call, step.args)
        if done := self._done_by_skill(step, card):
            if step.parent:
                raise Withheld(_BY_SKILL.format(done.wording), "the skill's code had done it")
            card = card or e.Approval(kind="tool", title="Do this again?", details=[("Step", step.wording)])
            card.warnings.append(f"The skill's code has already done the like of this: {done.wording}.")
        if card is None:
            return
        self._offer_rule(step, card)
        changed = step.asked and step.asked.approval.fingerprint != card.fingerprint
        revoked = step.decided and step.decided.rule and not self._rule(step, card)
        if step.asked and not (changed or overtaken or revoked or afresh):
            return
        self._refuse_repeat(step, card)
        self._warn_of_repeat(step, card)
        if changed and step.decided and not (step.decided.rule or step.decided.remember or afresh):
            card.warnings.append("This changed after you decided, so it needs your decision again.")
        if not self._rule(step, card):
            await self._warn_of_amounts(step, card, step.args)
            card.batch = call.rest() if call.rest and may_batch(step, card) else None
        with self._journal.locked():
            action, rule = uuid.uuid4().hex[:12], self._rule(step, card)
            if rule and step.parent:
                card.image = ""  # nobody will look at it, and a job may have thousands
            self._journal.add(e.ApprovalAsked(step=step.id, action=action, approval=card))
            if rule:
                self._journal.add(e.Decided(action=action, decision="approve", rule=rule))
                return
        raise Waiting

    async def check_edit(self, step: Step, args: e.Args) -> e.Approval | None:
        """The card as an edit leaves it. One that could not run is refused, while the user can still mend it."""
        try:
            ability = self._abilities[step.tool]
            ability.check_arguments(args)
            card = await self.card(ability, Call(step.id, step.tool, args), args)
        except (ToolException, SidekickError, KeyError) as error:
            raise SidekickError(f"That edit cannot be used. {error}") from None
        if card and card.kind == "push":
            typed, sent = (len(self._journal.vault.reveal(each["text"]).strip()) for each in (args, card.args or args))
            if sent < typed:
                raise SidekickError(
                    f"A notification can have at most {PUSH_LENGTH:,} characters, and this has {typed:,}."
                )
        if card:
            self._offer_rule(step, card)
            await self._warn_of_amounts(step, card, args)
            self._warn_of_repeat(step, card)
        return card

    async def card(self, ability: Ability, call: Call, args: e.Args) -> e.Approval | None:
        """The masked card, if this call needs approval."""
        real = revealed(self._journal, ability, args)
        card = await ability.gate(real) if ability.gate else None
        outbound = ability.outbound(real) if ability.outbound else None
        if outbound and (leak := await asyncio.to_thread(review_outbound, outbound, self._exposure, call)):
            if card:
                card.warnings += leak.warnings
                card.leaks = leak.leaks
                card.details += leak.details if card.kind == "app" else []
            card = card or leak
        if (outbound or card) and mentions_card([args.get(name) for name in ability.reveals]):
            site = urlsplit(outbound.url).netloc if outbound else ""
            details = [("Text", (outbound and outbound.typed) or "")]
            card = card or e.Approval(
                kind="card", title=f"Enter your card details on {site}?", site=site, details=details
            )
            card.warnings.append("This hands over your card details.")
        if card is None:
            return None
        card.effect = card.effect or ability.effect_of(card.args or args)
        return self._journal.vault.mask_result(card, args)

    def _offer_rule(self, step: Step, card: e.Approval) -> None:
        if doubtful := self._like_of_unknown_outcome(step, card):
            card.warnings.append(f"“{doubtful.wording}” may already have gone through. Check before you approve.")
        if card.kind == "app" or not (doubtful or card.leaks or self._done_by_skill(step, card)):
            card.allows = allowance(self._journal, step, card)

    def _done_by_skill(self, step: Step, card: e.Approval | None) -> Step | None:
        """What an errand's own code changed, which this later step may repeat. A loop's items have their ledger."""
        task, effect = self._journal.view.task, card and card.effect
        if not (code := task.skill_step) or code.id in (step.id, step.parent) or not step.acts:
            return None
        is_elsewhere = effect and effect.kind != "web"  # than on a site, where only the control tells changes apart
        for other in (
            other for other in task.steps if other.parent == code.id and not (step.job and other.job == step.job)
        ):
            changes = {(each.kind, each.action, each.target) for each in other.effects if each.kind != "file"}
            is_like = (
                (effect.kind, effect.action, effect.target) in changes
                if effect and is_elsewhere
                else other.wording == step.wording
            )
            if changes and is_like and other.outcome in ("done", "unknown"):
                return other
        return None

    def _like_of_unknown_outcome(self, step: Step, card: e.Approval) -> Step | None:
        """An earlier action of the same kind on the same target, which this one may repeat in other words."""
        if not (effect := card.effect):
            return None
        for other in self._journal.view.in_doubt.get((effect.kind, effect.target), ()):
            if not (step.item and other.job == step.job and other.item != step.item):
                return other
        return None

    async def _warn_of_amounts(self, step: Step, card: e.Approval, args: e.Args) -> None:
        # Code takes its amounts from files and results, which the journal does not hold until the code has ended.
        if _is_message(card) and not step.parent:
            text = "\n".join(value for value in (card.args or args).values() if isinstance(value, str))
            amounts = await asyncio.to_thread(unconfirmed_amounts, text, self._journal.view)
            card.warnings += [f"Unconfirmed: {amount} is in no source that was read." for amount in amounts]

    def _rule(self, step: Step, card: e.Approval) -> str:
        """In words, what allows this without asking, if anything does."""
        view = self._journal.view
        if card.kind == "skill" or (card.kind != "app" and self._done_by_skill(step, card)):
            return ""
        if step.tool in view.task.started.unasked and not mentions_card(step.args):
            return UNASKED
        return str(rule_for(self._journal, card.allows) or "") or batch_covering(self._journal, step, card)

    def _twins(self, step: Step, card: e.Approval) -> list[Step]:
        """The task's other steps that had this very card, as the model wrote it or as the user edited it."""
        return [other for other in self._journal.view.task.by_card.get(card.fingerprint, ()) if other is not step]

    def _was_sent_by_edit(self, step: Step) -> bool:
        """Since its card was made, another call was edited into this very one, and ran."""
        if not step.asked or (step.decided and step.decided.decision == "edit"):
            return False
        edits = (twin.decided for twin in self._twins(step, step.asked.approval) if twin.launched and twin.decided)
        return any(edit.decision == "edit" and edit.at > step.asked.at for edit in edits)

    def _refuse_repeat(self, step: Step, card: e.Approval) -> None:
        for twin in self._twins(step, card):
            # What the user has said since may have changed their mind about a whole app.
            if twin.outcome == "declined" and not (card.kind == "app" and self._has_spoken_since(twin)):
                raise Declined("The user already declined exactly this in this task, so it was not done. Leave it.")
            if _is_message(card) and twin.outcome != "failed" and twin.at >= self._journal.view.turn.opening.at:
                raise Withheld(f"Not sent again: step {twin.number} was this same message.", "it would be a repeat")

    def _has_spoken_since(self, step: Step) -> bool:
        return any(
            isinstance(said, e.Answered | e.Steered) and said.at > step.ended for said in self._journal.view.said
        )

    def _warn_of_repeat(self, step: Step, card: e.Approval) -> None:
        twins = [twin for twin in self._twins(step, card) if twin.outcome in ("done", "unknown")]
        # A loop may press the same button for each of its items.
        twins = [twin for twin in twins if not (step.item and twin.job == step.job and twin.item != step.item)]
        if twins and card.kind not in ("help", "app"):
            card.warnings.append(_REPEAT)
            if _is_message(card) or any(twin.outcome == "unknown" for twin in twins):
                card.allows = None
