"""The one chat model that the rest of Sidekick calls. Streaming, deadlines and retries are here, for every vendor."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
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
from sidekick_core.models.replies import Draft, ending_of, finish_of, settle
from sidekick_core.models.shapes import Call, Concession
from sidekick_core.settings import Settings

FIRST_BACKOFF = 0.5
LEAST_OUTPUT_TOKENS = 500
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
    _refused_state: set[str | None] = PrivateAttr(default_factory=set)  # ids of messages
    _cap: int = PrivateAttr(default=0)  # the last that served
    _wasted: UsageMetadata | None = PrivateAttr(default=None)  # billed for tries that were of no use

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
        try:
            reply = await self._with_a_fitting_cap(Call(messages, options))
        except ModelFailed as failure:
            if self.about.api == "responses" or "v1/responses" not in failure.fault.reason:
                raise
            self.about, self._connection, self._conceded = replace(self.about, api="responses"), None, set()
            reply = await self._with_a_fitting_cap(Call(messages, options))
        if self._wasted:
            reply.usage_metadata, self._wasted = add_usage(reply.usage_metadata, self._wasted), None
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _with_a_fitting_cap(self, call: Call) -> AIMessage:
        """The cap on output is halved while the service finds it too high, and raised for a reply that fills it."""
        if "max_tokens" in call.options:
            return await self._negotiate(call)
        cap, most = self._cap or self.about.first_output_tokens, self.about.output_tokens
        reply, filled = None, 0
        while cap > filled:
            try:
                latest = await self._negotiate(call.with_options(max_tokens=cap))
            except ModelFailed as failure:
                cap = most = cap // 2
                if not failure.fault.cap_too_high or (reply is None and cap < LEAST_OUTPUT_TOKENS):
                    self._waste(reply)
                    raise
                continue
            self._waste(reply)
            reply, self._cap = latest, cap
            written = reply.usage_metadata["output_tokens"] if reply.usage_metadata else cap
            if ending_of(reply) != "cut_off" or written < cap // 2 or shapes.without_cap in self._conceded:
                break  # it is whole, or something other than our cap ended it
            filled, cap = cap, most
        assert reply
        return reply

    def _waste(self, reply: AIMessage | None) -> None:
        if reply and reply.usage_metadata:
            self._wasted = add_usage(self._wasted, reply.usage_metadata)

    async def _connect(self) -> Connection:
        if self._connection is None:
            self.about.require_key()
            self._connection = await asyncio.to_thread(connect, self.about)  # a vendor's import takes a second
            if not self._connection.pictures_in_results:
                self._conceded.add(shapes.pictures_after_results)
            if self.about.is_local or self.about.api not in ("responses", "anthropic", "google_genai"):
                self._conceded.add(shapes.with_the_schema_in_words)
            if self.about.api in ("chat", "mistralai") and "gpt" not in self.about.name:
                self._conceded.add(shapes.with_a_reply_after_results)
        return self._connection

    async def _negotiate(self, call: Call) -> AIMessage:
        """After a refusal, try each other shape of the request, and keep to the one that is accepted."""
        connection = await self._connect()
        call = shapes.without_foreign_state(call, self.about.api, self._refused_state)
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
                if shapes.without_reasoning in made | trying:  # which need not cost later replies theirs
                    self._refused_state |= {message.id for message in call.messages if message.id}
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
            finish = "length" if endless else next(filter(None, map(finish_of, reversed(chunks))), "")
            if not chunks or finish == "error" or (not finish and connection.signals_the_end):
                raise StreamCut
        except Exception:
            if chunks:  # the service bills what it began, and says how much only at the end
                read = call.characters // 4
                guess = UsageMetadata(input_tokens=read, output_tokens=draft.tokens, total_tokens=read + draft.tokens)
                self._wasted = add_usage(self._wasted, guess)
            raise
        finally:
            _tell(self.on_text, "")
        used_ids = {message.tool_call_id for message in call.messages if isinstance(message, ToolMessage)}
        return settle(cast(AIMessageChunk, chunks[0] + chunks[1:]), used_ids, finish, self.about.api)

    async def _chunks(self, connection: Connection, call: Call) -> AsyncGenerator[AIMessageChunk, None]:
        options = connection.translate(dict(call.options))
        model: Runnable[Any, Any] = connection.model
        if tools := options.pop("tools", None):
            model = connection.model.bind_tools(tools, tool_choice=options.pop("tool_choice", None))
        loop, is_local = asyncio.get_running_loop(), self.about.is_local
        silence = self.about.silence_seconds(call.characters if is_local else 0)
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
    messages: list[BaseMessage] = [SystemMessage(prompt)] if prompt else []
    messages.append(HumanMessage("Use web_search once to search for: weather in Oslo. Then reply with the word OK."))
    first = await model.ainvoke(messages)
    results: list[BaseMessage] = [
        ToolMessage("Sunny.", tool_call_id=call["id"], name=call["name"]) for call in first.tool_calls
    ]
    await model.ainvoke([*messages, first, *(results or [HumanMessage("Reply with the word OK.")])])
    return bool(results)
