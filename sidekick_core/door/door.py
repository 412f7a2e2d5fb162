"""One step: journal, budget, card or rule, reveal, launch mark, tool, mask, effects. Nothing else invokes a tool."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langsmith import tracing_context
from pydantic import ValidationError

from sidekick_core.abilities import Ability, Held, OutcomeUnknown, Result
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import close_open_steps, finish_unknown
from sidekick_core.conversation.view import Step
from sidekick_core.door.calls import Call, Declined, Waiting, Withheld
from sidekick_core.door.consent import Consent, revealed
from sidekick_core.errors import SidekickError
from sidekick_core.models.faults import log_unexpected
from sidekick_core.models.replies import MALFORMED
from sidekick_core.privacy.vault import PLACEHOLDER, mentions_card
from sidekick_core.text import shorten

LONGEST_KEPT = 20_000_000
_EVENT_OF_CODE = 1_000  # characters of a result that only code reads, which stay in memory with the journal's view
_LINKS_OF_CODE = 10
_EDITED = "(The user edited this call, and that is what they want. Do not repeat yours. It ran with: {})"
_AS_WRITTEN = "(The placeholder was passed as written: real values never go into a URL or a search.)"


def change_course(earlier_failures: int) -> str:
    if not earlier_failures:
        return ""
    return (
        f"\nThis same call has now failed {earlier_failures + 1} times. Do not repeat it. Change course: use other "
        "arguments, another tool or another source, or tell the user what blocks you."
    )


class Door:
    def __init__(
        self, journal: Journal, abilities: Mapping[str, Ability], check_budget: Callable[[Step], None] = lambda _: None
    ) -> None:
        """`check_budget` raises `Withheld` for a step that the budget has no room for."""
        self._journal, self.abilities, self._check_budget = journal, abilities, check_budget
        self.consent = Consent(journal, abilities)

    async def run(self, call: Call, obstacle: Withheld | None = None) -> tuple[Step, list[dict[str, str]]]:
        """Take a call to its end, at most once, and return its step and any pictures. Raises `Waiting` at a pause."""
        journal, ability = self._journal, self.abilities.get(call.tool)
        step = journal.view.steps.get(call.id) or self._start(call)
        if step.outcome is None and step.launched and (obstacle or not (ability and ability.idempotent)):
            finish_unknown(journal, step, "Sidekick was shut down while this ran.")
        if step.outcome is not None:
            return step, []
        try:
            if obstacle or not ability:
                raise obstacle or Withheld("Not run: this tool is no longer available.", "the tool is no longer there")
            self._check_budget(step)
            result = await self._carry_out(call, step, ability)
        except Withheld as error:
            self._finish(step, Result(str(error)), error.why)
        except OutcomeUnknown as error:
            finish_unknown(journal, step, str(error))
        except Declined as error:
            journal.add(e.StepFinished(step=step.id, outcome="declined", result=str(error)))
        else:
            self._finish(step, result)
            return step, result.images
        return step, []

    async def look(self, tool: str, args: e.Args, seconds: float) -> Result | None:
        """Read for a caller that cannot ask the user, and record nothing.

        None wherever the worker's call would get a card or change something.
        """
        ability = self.abilities.get(tool)
        if not ability or not ability.reads or ability.runs_code or ability.effect_of(args):
            return None
        call = Call("look", tool, args)
        try:
            async with asyncio.timeout(seconds):
                if await self.consent.card(ability, call, args):
                    return None
                return await self._invoke(call, ability, args)
        except Exception as error:
            return self._failure(error, ability)

    def _start(self, call: Call) -> Step:
        ability = self.abilities[call.tool]
        try:
            wording = ability.wording(call.args)
        except (TypeError, AttributeError, LookupError, ValueError):  # arguments of the wrong shape
            wording = "Trying a step"
        started = e.StepStarted(
            step=call.id,
            tool=call.tool,
            args=call.args,
            wording=wording,
            reads=ability.reads,
            acts=ability.acts,
            effect=ability.effect_of(call.args),
            parent=call.parent,
            job=call.job,
            item=call.item,
        )
        self._journal.add(started)
        return self._journal.view.steps[call.id]

    async def _carry_out(self, call: Call, step: Step, ability: Ability) -> Result:
        if MALFORMED in call.args:
            return Result("Not run: the arguments were cut off or not valid JSON. Call it again.")
        try:
            ability.check_arguments(call.args)
            if not step.launched:  # else it is run again after a crash, and its gate would see its own work
                await self.consent.obtain(ability, call, step)
            if self._must_queue(ability, step):
                raise Waiting
            revealed(self._journal, ability, step.final_args)  # a placeholder with no value fails before the mark
            result = await self._launch(call, step, ability)
        except Declined as declined:
            more = await ability.on_decline() if ability.on_decline else ""
            raise Declined(f"{declined} {more}".strip()) from None
        except (Waiting, Withheld, OutcomeUnknown):
            raise
        except Exception as error:
            return self._failure(error, ability)
        if not step.parent:
            result.text = _with_notes(result.text, ability, step)
        return result

    async def _launch(self, call: Call, step: Step, ability: Ability) -> Result:
        while True:
            if (ability.acts or step.asked) and not (step.launched or ability.runs_code):  # code marks its own
                self._journal.add(e.StepLaunched(step=step.id, effect=ability.effect_of(step.final_args)))
            try:
                return await self._invoke(call, ability, step.final_args)
            except Held:
                await self.consent.obtain(ability, call, step, afresh=True)

    def _must_queue(self, ability: Ability, step: Step) -> bool:
        """What the user has just approved runs at once. What nobody looked at may rest on an earlier call."""
        if ability.parallel or step.parent or (step.decided and not step.decided.rule):
            return False
        return any(
            (other.batch, other.outcome, other.parent) == (step.batch, None, "")
            and other.number < step.number
            and other.tool in self.abilities
            and not self.abilities[other.tool].parallel
            for other in self._journal.view.task.steps
        )

    async def _invoke(self, call: Call, ability: Ability, args: e.Args) -> Result:
        real = revealed(self._journal, ability, args) | call.unrecorded
        request = {"type": "tool_call", "id": call.id, "name": call.tool, "args": real}
        # A trace could not tell a bare security code from any other number.
        is_secret = mentions_card(args)
        with tracing_context(enabled=False) if is_secret else nullcontext():
            message = await ability.tool.ainvoke(request, {"callbacks": []} if is_secret else None)
        if not isinstance(message, ToolMessage):
            return Result("This tool returns graph commands, which Sidekick does not follow.")
        blocks = message.content_blocks
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text") or "(no text)"
        images = [
            {"type": "image", "base64": block["base64"], "mime_type": block.get("mime_type", "image/png")}
            for block in blocks
            if block["type"] == "image" and "base64" in block
        ]
        facts = _facts(message.artifact)
        facts.saw_image = facts.saw_image or bool(images)
        if facts.private is None:
            facts.private = ability.reads and not ability.public
        text = shorten(text, LONGEST_KEPT, gap=f"\n[The rest was dropped: {LONGEST_KEPT:,} characters are kept.]")
        text, facts = self._journal.vault.mask_result((text, facts), args)
        return Result(text, message.status == "success", facts, images)

    def _failure(self, error: Exception, ability: Ability) -> Result:
        text = str(error)
        if not isinstance(error, ToolException | SidekickError):
            log_unexpected(error)
            text = f"{type(error).__name__}: {error}"
        return Result(self._journal.vault.mask(text), facts=e.Facts(private=ability.reads and not ability.public))

    def _finish(self, step: Step, result: Result, withheld: str = "") -> None:
        text, facts, journal = result.text, result.facts, self._journal
        if not result.succeeded:
            text = text if text.startswith("Error") else f"Error: {text}"
            text += "" if withheld or step.parent else self._advice_on_repeats(step)
        if step.parent:
            shown, facts.links = shorten(text, _EVENT_OF_CODE), facts.links[:_LINKS_OF_CODE]
        else:
            longest = self.abilities[step.tool].longest_result if step.tool in self.abilities else len(text)
            rest = f"\n[Cut from {len(text):,} characters. For the rest: read_result(number={step.place}, find, part).]"
            shown = shorten(text, longest, gap=rest)
        outcome: e.Outcome = "done" if result.succeeded else "failed"
        finished = e.StepFinished(step=step.id, outcome=outcome, result=shown, facts=facts, withheld=withheld)
        if shown != text:
            finished.is_cut = True
            journal.keep_result(step.id, text)
        if step.tool in self.abilities and self.abilities[step.tool].runs_code:
            close_open_steps(journal, under=step.id)
        journal.add(finished)

    def _advice_on_repeats(self, step: Step) -> str:
        same = [other for other in self._journal.view.task.steps if (other.tool, other.args) == (step.tool, step.args)]
        return change_course(sum(other.outcome == "failed" and not other.withheld for other in same))


def _with_notes(text: str, ability: Ability, step: Step) -> str:
    if step.decided and step.decided.decision == "edit":
        return f"{_EDITED.format(json.dumps(step.final_args, ensure_ascii=False))}\n{text}"
    if step.decided and not step.decided.rule and step.card and step.card.kind == "browser":
        text = f"(The user approved this.)\n{text}"
    hidden = {name: value for name, value in step.final_args.items() if name not in ability.reveals}
    return f"{text}\n{_AS_WRITTEN}" if ability.outbound and PLACEHOLDER.search(str(hidden)) else text


def _facts(artifact: Any) -> e.Facts:
    try:
        return e.Facts.model_validate(artifact)
    except ValidationError:
        return e.Facts()  # somebody else's tool, with an artifact of its own kind or none
