"""Each tool call becomes a step in the journal, runs in its turn, and runs at most once."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import ToolException
from langgraph.types import interrupt
from pydantic import ValidationError

from sidekick_core.abilities import Ability, OutcomeUnknown
from sidekick_core.agent.middleware.types import ToolHandler, ToolResult
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.open_steps import NOT_RUN, finish_unknown
from sidekick_core.conversation.view import Step
from sidekick_core.errors import SidekickError
from sidekick_core.models.faults import log_unexpected
from sidekick_core.models.replies import MALFORMED
from sidekick_core.privacy.detection import without_cut_end

LONGEST_RESULT = 100_000
_FALLS_WITH_EARLIER = "Not run, since an earlier call that it follows did not succeed or is not finished."
_OVERTAKEN = "Not run, since the user has just said more. Read that, and call it again if it still fits."


class Declined(Exception):
    """The user said no. The message is for the model."""


class Withheld(Exception):
    """A call that is not tried. The message is for the model, and `why` for the user, to follow "not run:"."""

    def __init__(self, message: str, why: str) -> None:
        super().__init__(message)
        self.why = why


def step_id(message: AIMessage, call: ToolCall) -> str:
    return f"{message.id}:{call['id']}"


def _calling_message(request: ToolCallRequest) -> AIMessage:
    return next(message for message in reversed(request.state["messages"]) if isinstance(message, AIMessage))


def step_of(request: ToolCallRequest, journal: Journal) -> Step | None:
    """None for the worker's housekeeping, such as its plan."""
    return journal.view.steps.get(step_id(_calling_message(request), request.tool_call))


def _message(call: ToolCall, content: Any, succeeded: bool) -> ToolMessage:
    return ToolMessage(content, tool_call_id=call["id"], name=call["name"], status="success" if succeeded else "error")


def recorded_result(call: ToolCall, step: Step | None) -> ToolMessage:
    return _message(call, step.result, step.outcome == "done") if step else _message(call, NOT_RUN, False)


def describe_failure(error: Exception, request: ToolCallRequest) -> str | None:
    """For ToolErrorMiddleware. None lets the error through to `Steps`."""
    if isinstance(error, Declined | Withheld | OutcomeUnknown):
        return None
    if isinstance(error, ToolException | SidekickError):
        return str(error)
    log_unexpected(error)
    return f"{type(error).__name__}: {error}"


def _change_course(earlier_failures: int) -> str:
    if not earlier_failures:
        return ""
    return (
        f"\nThis same call has now failed {earlier_failures + 1} times. Do not repeat it. Change course: use other "
        "arguments, another tool or another source, or tell the user what blocks you."
    )


def _with_advice_on_repeats(result: ToolResult, request: ToolCallRequest) -> ToolResult:
    """For a call that is no step, as to a tool that does not exist."""
    if isinstance(result, ToolMessage) and result.status == "error":
        earlier = (message for message in request.state["messages"] if isinstance(message, ToolMessage))
        result.content = result.text + _change_course(sum(each.text.startswith(result.text) for each in earlier))
    return result


def _facts(artifact: Any) -> e.Facts:
    try:
        return e.Facts.model_validate(artifact.get("structured_content", artifact))
    except (AttributeError, ValidationError):
        return e.Facts()  # somebody else's tool, with an artifact of its own kind or none


class Steps(AgentMiddleware):
    def __init__(self, journal: Journal, abilities: Mapping[str, Ability]) -> None:
        self._journal, self._abilities = journal, abilities
        self._settled: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def begin(self) -> None:
        """Call before invoking the graph, since calls that paused will come by again."""
        self._settled.clear()

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolResult:
        call = request.tool_call
        message, obstacle = _calling_message(request), None
        try:
            if call["name"] not in self._abilities:
                if step_of(request, self._journal) is None:
                    return _with_advice_on_repeats(await handler(request), request)
                obstacle = Withheld("Not run: this tool is no longer available.", "the tool is no longer there")
            elif not await self._wait_turn(message, call):
                obstacle = Withheld(_FALLS_WITH_EARLIER, "it needed the step before it")
            elif self._is_overtaken(request):
                obstacle = Withheld(_OVERTAKEN, "held back for your message")
            return await self._run(step_id(message, call), obstacle, request, handler)
        finally:
            self._settled[step_id(message, call)].set()

    async def _wait_turn(self, message: AIMessage, call: ToolCall) -> bool:
        """Wait for the batch's earlier calls. False if one that this depends on did not succeed."""
        ability = self._abilities[call["name"]]
        for earlier in message.tool_calls:
            if ability.parallel or earlier["id"] == call["id"]:
                break
            other, key = self._abilities.get(earlier["name"]), step_id(message, earlier)
            if other is None or other.parallel:
                continue
            if self._outcome(key) is None:
                await self._settled[key].wait()
            depends = ability.lane and ability.lane == other.lane
            if self._outcome(key) is None:
                # Independent actions show their cards together. Nothing else overtakes one that waits.
                has_card = any(step.id == key for step in self._journal.view.pending)
                if depends or not (ability.gate and has_card):
                    interrupt({"type": "queued", "behind": earlier["id"]})
            elif depends and (self._outcome(key) != "done" or self._journal.view.steps[key].facts.halts):
                return False
        return True

    def _is_overtaken(self, request: ToolCallRequest) -> bool:
        """A steer that came before an action began may be meant to stop it."""
        is_new = step_of(request, self._journal) is None and self._abilities[request.tool_call["name"]].acts
        return is_new and request.state["heard"] < len(self._journal.view.said)

    def _outcome(self, key: str) -> e.Outcome | None:
        step = self._journal.view.steps.get(key)
        return step.outcome if step else None

    async def _run(
        self, key: str, obstacle: Withheld | None, request: ToolCallRequest, handler: ToolHandler
    ) -> ToolMessage:
        call, journal = request.tool_call, self._journal
        step = journal.view.steps.get(key) or self._start(key, call)
        if step.outcome is None and step.launched and (obstacle or not self._abilities[step.tool].idempotent):
            finish_unknown(journal, step, "Sidekick was shut down while this ran.")
        if step.outcome is not None:
            return recorded_result(call, step)
        if MALFORMED in call["args"]:
            return self._fail(step, call, "Not run: the arguments were cut off or not valid JSON. Call it again.")
        try:
            if obstacle:
                raise obstacle
            result = await handler(request)
        except Withheld as error:
            return self._fail(step, call, str(error), error.why)
        except OutcomeUnknown as error:
            finish_unknown(journal, step, str(error))
            return recorded_result(call, step)
        except Declined as error:
            journal.add(e.StepFinished(step=key, outcome="declined", result=str(error)))
            return recorded_result(call, step)
        if not isinstance(result, ToolMessage):
            return self._fail(step, call, "This tool returns graph commands, which Sidekick does not follow.")
        return self._finish(step, call, result)

    def _start(self, key: str, call: ToolCall) -> Step:
        ability = self._abilities[call["name"]]
        try:
            wording = ability.wording(call["args"])
        except (TypeError, AttributeError, LookupError, ValueError):  # arguments of the wrong shape
            wording = "Trying a step"
        started = e.StepStarted(
            step=key, tool=call["name"], args=call["args"], wording=wording, reads=ability.reads, acts=ability.acts
        )
        started.effect = ability.effect_of(call["args"])
        self._journal.add(started)
        return self._journal.view.steps[key]

    def _fail(self, step: Step, call: ToolCall, reason: str, withheld: str = "") -> ToolMessage:
        return self._finish(step, call, _message(call, reason, False), withheld)

    def _finish(self, step: Step, call: ToolCall, result: ToolMessage, withheld: str = "") -> ToolMessage:
        blocks = result.content_blocks
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text") or "(no text)"
        if len(text) > LONGEST_RESULT:
            text = without_cut_end(text[:LONGEST_RESULT]) + "\n[The rest was cut: ask for less.]"
        images = [
            {"type": "image", "base64": block["base64"], "mime_type": block.get("mime_type", "image/png")}
            for block in blocks
            if block["type"] == "image" and "base64" in block
        ]
        facts, succeeded = _facts(result.artifact), result.status == "success"
        facts.saw_image = facts.saw_image or bool(images)
        if not succeeded:
            text = text if text.startswith("Error") else f"Error: {text}"
            text += "" if withheld else self._advice_on_repeats(step)
        outcome: e.Outcome = "done" if succeeded else "failed"
        self._journal.add(e.StepFinished(step=step.id, outcome=outcome, result=text, facts=facts, withheld=withheld))
        return _message(call, [{"type": "text", "text": step.result}, *images] if images else step.result, succeeded)

    def _advice_on_repeats(self, step: Step) -> str:
        same = [other for other in self._journal.view.task.steps if (other.tool, other.args) == (step.tool, step.args)]
        return _change_course(sum(other.outcome == "failed" and not other.withheld for other in same))
