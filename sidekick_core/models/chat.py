"""The one chat model that the rest of Sidekick calls. Streaming, deadlines and retries are here, for every vendor."""

import asyncio
import itertools
import json
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from langsmith import tracing_context
from pydantic import Field, InstanceOf, PrivateAttr

from sidekick_core import engine
from sidekick_core.models import shapes
from sidekick_core.models.faults import ModelFailed, StreamCut, diagnose
from sidekick_core.models.profile import Profile, Role
from sidekick_core.models.providers import Connection, connect
from sidekick_core.models.replies import Draft, finish_of, settle
from sidekick_core.models.shapes import Call, Concession
from sidekick_core.settings import Settings

FIRST_BACKOFF = 0.5
READING = "The model is reading. On this hardware that can take minutes…"
READING_AFTER_SECONDS = 2


class Model(BaseChatModel):
    """Retries here, not in an SDK, which repeats a call that has no credit and cannot repeat a cut stream."""

    about: InstanceOf[Profile] = Field(exclude=True)  # LangChain has a `profile` of its own
    on_text: Callable[[str], None] | None = Field(default=None, exclude=True)
    on_wait: Callable[[str], None] | None = Field(default=None, exclude=True)
    patient: bool = Field(default=True, exclude=True)
    _connection: Connection | None = PrivateAttr(default=None)
    _conceded: set[Concession] = PrivateAttr(default_factory=set)

    @property
    def _llm_type(self) -> str:
        return self.about.provider

    @property
    def model_name(self) -> str:
        return self.about.name

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        definitions = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=definitions, **{name: value for name, value in options.items() if value is not None})

    def _generate(self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any) -> Any:
        return engine.submit(self._agenerate(messages, **options)).result()

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        if not engine.is_current_thread():  # open connections belong to one loop
            return await engine.run(self._agenerate(messages, **options))
        connection = await self._connect()
        call = Call(messages, {"max_tokens": self.about.output_tokens, **options})
        reply = await self._negotiate(connection, shapes.without_foreign_state(call, self.about.api))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _connect(self) -> Connection:
        if self._connection is None:
            self.about.require_key()
            self._connection = await asyncio.to_thread(connect, self.about)  # a vendor's import takes a second
            if not self._connection.pictures_in_results:
                self._conceded.add(shapes.pictures_after_results)
            if self.about.api in ("chat", "mistralai") and "gpt" not in self.about.name:
                self._conceded.add(shapes.with_a_reply_after_results)
        return self._connection

    async def _negotiate(self, connection: Connection, call: Call) -> AIMessage:
        """After a refusal, try each other shape of the request, and keep to the one that is accepted."""
        made, tried, trying = set(self._conceded), set[Concession](), set[Concession]()
        refusal: ModelFailed | None = None
        while True:
            try:
                reply = await self._retry(connection, shapes.shaped(call, made | trying))
            except ModelFailed as failure:
                if refusal is None or failure.fault.reason != refusal.fault.reason:  # past one obstacle, at the next
                    made, refusal = made | trying, failure
                untried = [one for one in shapes.worth_trying(call, made, refusal.fault) if one not in tried]
                if not untried:
                    raise refusal from refusal.__cause__
                trying = {untried[0]}
                tried |= trying
            else:
                self._conceded = (made | trying) - {shapes.without_reasoning}
                return reply

    async def _retry(self, connection: Connection, call: Call) -> AIMessage:
        for tries in itertools.count(1):
            try:
                return await self._once(connection, call)
            except Exception as error:
                fault = diagnose(error, self.about)
                if not self.patient or tries >= fault.tries:
                    raise ModelFailed(fault) from error
                _tell(self.on_wait, f"{fault.advice.split('. ')[0]}. Trying again…")
                await asyncio.sleep(max(fault.wait, FIRST_BACKOFF * 3 ** (tries - 1)))
                _tell(self.on_wait, "")
        raise AssertionError

    async def _once(self, connection: Connection, call: Call) -> AIMessage:
        chunks, draft, endless = [], Draft(), False
        most = self.about.output_tokens * 3 // 2  # an estimate, so the service's own cap gets to act first
        try:
            with tracing_context(enabled=False):  # this call is already traced
                async with aclosing(self._chunks(connection, call)) as stream:
                    async for chunk in stream:
                        chunks.append(chunk)
                        draft.add(chunk)
                        _tell(self.on_text, draft.text)
                        if endless := draft.tokens > most:
                            break
        finally:
            _tell(self.on_text, "")
        finish = "length" if endless else next(filter(None, map(finish_of, reversed(chunks))), "")
        if not chunks or finish == "error" or (not finish and connection.signals_the_end):
            raise StreamCut
        used_ids = {message.tool_call_id for message in call.messages if isinstance(message, ToolMessage)}
        return settle(cast(AIMessageChunk, chunks[0] + chunks[1:]), used_ids, finish, self.about.api)

    async def _chunks(self, connection: Connection, call: Call) -> AsyncGenerator[AIMessageChunk, None]:
        options = connection.translate(dict(call.options))
        model: Runnable[Any, Any] = connection.model
        if tools := options.pop("tools", None):
            model = connection.model.bind_tools(tools, tool_choice=options.pop("tool_choice", None))
        loop, is_local = asyncio.get_running_loop(), self.about.is_local
        size = len(json.dumps(tools)) + sum(len(message.text) for message in call.messages) if is_local else 0
        silence = self.about.silence_seconds(size)
        reading = loop.call_later(READING_AFTER_SECONDS, _tell, self.on_wait if is_local else None, READING)
        try:
            stream = cast(AsyncGenerator[Any, None], model.astream(call.messages, {"callbacks": []}, **options))
            async with asyncio.timeout(silence) as deadline, aclosing(stream):
                async for chunk in stream:
                    reading.cancel()
                    _tell(self.on_wait, "")
                    deadline.reschedule(loop.time() + silence)
                    yield chunk
        finally:
            reading.cancel()
            _tell(self.on_wait, "")


def _tell(listener: Callable[[str], None] | None, text: str) -> None:
    if listener:
        listener(text)


def chat_model(settings: Settings, role: Role = "worker", **options: Any) -> Model:
    return Model(about=Profile.of(settings, role), **options)


async def check_model(settings: Settings, prompt: str = "", tools: Sequence[Any] = ()) -> bool:
    """Two turns, since many services refuse only the second. False if it answered but called no tool."""
    search = {"name": "web_search", "description": "Search the web.", "parameters": {"type": "object"}}
    model = chat_model(settings, patient=False).bind_tools(tools or [search])
    messages: list[BaseMessage] = [SystemMessage(prompt)] * bool(prompt)
    messages.append(HumanMessage("Use web_search once to search for: weather in Oslo. Then reply with the word OK."))
    first = await model.ainvoke(messages)
    results: list[BaseMessage] = [
        ToolMessage("Sunny.", tool_call_id=call["id"], name=call["name"]) for call in first.tool_calls
    ]
    await model.ainvoke([*messages, first, *(results or [HumanMessage("Reply with the word OK.")])])
    return bool(results)
