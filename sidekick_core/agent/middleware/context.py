"""Keeps a long conversation inside the model's context: first by clearing old results, then by summarising."""

from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ClearToolUsesEdit, SummarizationMiddleware
from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately, get_buffer_string
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from sidekick_core.agent.middleware.budget import Budget
from sidekick_core.agent.middleware.privacy import without_deleted_facts
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import DEFAULT_CRITERIA
from sidekick_core.models.chat import Model
from sidekick_core.models.replies import final_text
from sidekick_core.prompts import prompt
from sidekick_core.text import shorten

CLEAR_AT = 50_000
SUMMARISE_AT = 100_000
SUMMARISE_AT_MESSAGES = 200  # bounds the time that each step spends on the history
PROMPT_AND_REPLY = 4_000
SMALLEST_ROOM = 1_000
CLEARED = "[Old result cleared to save room.]"

count_tokens = partial(count_tokens_approximately, tokens_per_image=1_500)


def _cut_to_fit(text: str, characters: int, way_back: str = "") -> str:
    note = f"\n[… cut to fit the context …]{way_back}\n"
    return shorten(text, characters, keep_end=characters // 4, gap=note)


class Context(AgentMiddleware):
    """Edits are saved in the state, so the provider's cache is lost once at each, not at every later request."""

    def __init__(self, journal: Journal, model: Model, budget: Budget) -> None:
        self._journal, self._model, self._budget = journal, model, budget
        self._room = max(SMALLEST_ROOM, self._model.about.context_tokens - PROMPT_AND_REPLY)
        self._full_room, self._last_size = self._room, 0

    def shrink(self) -> bool:
        """Learn from a request that the service found too long. False when there is nothing left to give."""
        before, self._room = self._room, max(SMALLEST_ROOM, min(self._room, self._last_size) * 2 // 3)
        if self._room == before:
            self._room = self._full_room  # the fault lay with one message, and later tasks must not pay for it
            return False
        return True

    async def abefore_model(self, state: AgentState, runtime: Any) -> dict[str, Any] | None:
        messages = list(state["messages"])
        unread = self._fit_unread_results(messages)
        self._last_size = count_tokens(messages)
        if self._last_size > self._clear_at or len(messages) >= SUMMARISE_AT_MESSAGES:
            self._clear_old_results(messages, unread)
            if self._budget.calls_left > 1 and (
                summary := await self._summariser().abefore_model({"messages": messages}, runtime)
            ):
                messages = summary["messages"][1:]
            self._last_size = count_tokens(messages)
        if messages == state["messages"]:
            return None
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *messages]}

    @property
    def _clear_at(self) -> int:
        return min(CLEAR_AT, self._room * 6 // 10)

    def _fit_unread_results(self, messages: list[AnyMessage]) -> int:
        """Returns how many there are."""
        last_reply = max((at for at, message in enumerate(messages) if message.type == "ai"), default=0)
        unread = [at for at in range(last_reply, len(messages)) if isinstance(messages[at], ToolMessage)]
        for at in unread:
            share = self._room * 2 // len(unread)  # half the room, at four characters a token
            if isinstance(content := messages[at].content, str) and len(content) > share:
                cut = _cut_to_fit(content, share, self._ways_back(messages).get(at, ""))
                messages[at] = messages[at].model_copy(update={"content": cut})
        return len(unread)

    def _clear_old_results(self, messages: list[AnyMessage], unread: int) -> None:
        # What records an action is short and cannot be had again.
        actions = {step.tool for step in self._journal.view.steps.values() if step.acts and not step.reads}
        for keep in (unread + 3, unread):
            edit = ClearToolUsesEdit(
                trigger=self._clear_at, keep=keep, placeholder=CLEARED, exclude_tools=[*actions, "write_todos"]
            )
            edit.apply(messages, count_tokens=count_tokens)
        for at, way_back in self._ways_back(messages).items():
            if messages[at].content == CLEARED:
                messages[at] = messages[at].model_copy(update={"content": CLEARED + way_back})

    def _ways_back(self, messages: list[AnyMessage]) -> dict[int, str]:
        """How to have each result again, by its place among the messages."""
        steps, ways, calling = self._journal.view.steps, {}, ""
        for at, message in enumerate(messages):
            if not isinstance(message, ToolMessage):
                calling = message.id or ""
            elif step := steps.get(f"{calling}:{message.tool_call_id}"):
                ways[at] = f" read_result(number={step.place}) has it."
        return ways

    def _summariser(self) -> SummarizationMiddleware:
        trigger = min(SUMMARISE_AT, self._room * 8 // 10)
        return SummarizationMiddleware(
            self._model,
            summarizer=self._summarise,
            trigger=[("tokens", trigger), ("messages", SUMMARISE_AT_MESSAGES)],
            keep=("messages", 12) if self._room > CLEAR_AT else ("tokens", trigger // 4),
            token_counter=count_tokens,
            trim_tokens_to_summarize=None,
        )

    async def _summarise(self, messages: list[AnyMessage]) -> str:
        record = _cut_to_fit(get_buffer_string(without_deleted_facts(self._journal, messages)), self._room * 3)
        reply = await self._model.ainvoke([SystemMessage(prompt("summary")), HumanMessage(record)])
        self._budget.record(reply, "summariser")
        return f"{self._journal.vault.mask(final_text(reply))}\n\n{self._task_as_recorded()}"

    def _task_as_recorded(self) -> str:
        """What no summary may lose."""
        task = self._journal.view.task
        actions = [f"- {step.wording}: {step.outcome}" for step in task.steps if step.asked or step.facts.files]
        parts = {
            "The current request, in the user's words": "\n".join(task.user_words),
            "Success criteria": task.criteria or DEFAULT_CRITERIA,
            "Background": task.started.background,
            "Attached files": ", ".join(task.started.attachments),
            "Plan": "\n".join(f"- {todo.content} ({todo.status})" for todo in task.todos),
            "Actions so far": "\n".join(dict.fromkeys(actions)),
        }
        return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)
