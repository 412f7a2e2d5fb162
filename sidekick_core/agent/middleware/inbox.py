"""Everything said to the worker reaches it from the journal, so a crash or a steer can neither lose nor repeat it."""

import time
from datetime import datetime
from itertools import pairwise
from typing import Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from sidekick_core.agent.middleware.steps import recorded_result, step_id
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import DEFAULT_CRITERIA, Said, View
from sidekick_core.prompts import prompt

CLOCK_GOES_STALE = 300
ABANDONED = "(The request above was stopped unfinished. Leave it, unless this new one asks otherwise.)"


class InboxState(AgentState):
    heard: NotRequired[int]  # how much of View.said is among the messages
    clock_told: NotRequired[float]


def clock() -> str:
    now = datetime.now().astimezone()
    return f"Now: {now:%A %Y-%m-%d %H:%M} {now.tzname()} (UTC{now.isoformat()[-6:]})"


def _words(said: Said, view: View) -> str:
    match said:
        case e.TaskStarted():
            left = any(new.started is said and not old.turns[-1].verdict for old, new in pairwise(view.tasks))
            lines = [
                ABANDONED if left else "",
                said.request,
                f"Success criteria: {said.criteria or DEFAULT_CRITERIA}",
                said.background,
            ]
        case e.Answered():
            lines = [said.text, said.criteria and f"Further success criteria: {said.criteria}"]
        case e.Steered():
            lines = [f"The user adds: {said.text}", said.criteria and f"Further success criteria: {said.criteria}"]
        case e.KeptGoing(retry=True):
            return "The user got no whole answer. Try again, briefly, and repeat no action that is done."
        case e.KeptGoing():
            return "Keep going from where you stopped. You have a fresh budget."
        case e.SentBack():
            return prompt("feedback").format(feedback=said.feedback)
    lines.append(f"Attached files: {', '.join(said.attachments)}" if said.attachments else "")
    return "\n\n".join(filter(None, lines))


def _missing_results(messages: list[AnyMessage], view: View) -> list[ToolMessage]:
    """After a stop or a crash the last calls may lack results, without which every request is refused."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            unanswered = [call for call in message.tool_calls if call["id"] not in answered]
            return [recorded_result(call, view.steps.get(step_id(message, call))) for call in unanswered]
    return []


class Inbox(AgentMiddleware[InboxState]):
    state_schema = InboxState

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def abefore_model(self, state: InboxState, runtime: Any) -> dict[str, Any] | None:
        view = self._journal.view
        unheard = view.said[state.get("heard", 0) :]
        news = [_words(said, view) for said in unheard]
        update: dict[str, Any] = {"messages": _missing_results(state["messages"], view)}
        # The time goes after all earlier messages and is never rewritten, which keeps the provider's cache.
        if news or time.time() - state.get("clock_told", 0) > CLOCK_GOES_STALE:
            update["messages"].append(HumanMessage("\n\n".join([*news, clock()])))
            update |= {"heard": len(view.said), "clock_told": time.time()}
        return update if update["messages"] else None
