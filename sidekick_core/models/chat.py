"""The chat models, on either API, with the one layer of retries and their prices."""

import asyncio
import itertools
import re
from collections.abc import Callable
from typing import Any, Literal, cast
from urllib.parse import urlsplit

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import Field, SecretStr

from sidekick_core import engine
from sidekick_core.conversation.events import ModelUsed
from sidekick_core.errors import SidekickError
from sidekick_core.models.faults import StreamCut, diagnose, explain
from sidekick_core.models.replies import Draft, settle
from sidekick_core.settings import Settings

Role = Literal["worker", "evaluator", "summariser"]
NO_MODEL = "No model is set up. Put OPENAI_API_KEY in .env, or use Settings in the page, then retry."
FIRST_BACKOFF = 0.5

# Dollars for a million tokens of input, cached input and output.
_PRICES = {"gpt-5.4-mini": (0.75, 0.075, 4.50)}


class Model(ChatOpenAI):
    """Retries here, not in the SDK, which repeats a call that has no credit and cannot repeat a cut stream."""

    on_text: Callable[[str], None] | None = Field(default=None, exclude=True)  # given: the reply is streamed
    on_wait: Callable[[str], None] | None = Field(default=None, exclude=True)
    patient: bool = Field(default=True, exclude=True)

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        generate = self._stream_whole if self.on_text else super()._agenerate
        for tries in itertools.count(1):
            try:
                return await generate(messages, *args, **kwargs)
            except Exception as error:
                fault = diagnose(error)
                if not fault or not self.patient or tries >= fault.tries:
                    raise
                self._tell(self.on_wait, f"{fault.advice.split('. ')[0]}. Trying again…")
                await asyncio.sleep(max(fault.wait, FIRST_BACKOFF * 3 ** (tries - 1)))
                self._tell(self.on_wait, "")
        raise AssertionError

    async def _stream_whole(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        chunks, draft = [], Draft()
        try:
            async for chunk in self._astream(messages, *args, **kwargs):
                chunks.append(chunk)
                draft.add(chunk.message)
                self._tell(self.on_text, draft.text)
        finally:
            self._tell(self.on_text, "")
        if not any(
            (chunk.generation_info or {}).get("finish_reason", "error") != "error"
            or "status" in chunk.message.response_metadata
            for chunk in chunks
        ):
            raise StreamCut
        whole = cast(AIMessageChunk, (chunks[0] + chunks[1:]).message)
        used_ids = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
        return ChatResult(generations=[ChatGeneration(message=settle(whole, used_ids))])

    @staticmethod
    def _tell(listener: Callable[[str], None] | None, text: str) -> None:
        if listener:
            listener(text)


def model_name(settings: Settings, role: Role) -> str:
    return settings.evaluator_model if role == "evaluator" else settings.model


def chat_model(settings: Settings, role: Role = "worker", **options: Any) -> Model:
    address = urlsplit(settings.base_url or "https://api.openai.com/v1")
    if address.scheme not in ("http", "https") or not address.netloc:
        raise SidekickError("OPENAI_BASE_URL must be a full address, such as http://localhost:11434/v1.")
    key = settings.get("OPENAI_API_KEY", "none")
    if not key.isascii() or len(key.split()) > 1:
        raise SidekickError("OPENAI_API_KEY holds a space, a curly quote or another stray character. Paste it again.")
    name = model_name(settings, role)
    if settings.api == "responses":
        options |= {"store": False}
        if not name.startswith(("gpt-4", "gpt-3")):  # these refuse a reasoning effort
            options |= {"reasoning": {"effort": "low"}, "include": ["reasoning.encrypted_content"]}
    timeout = settings.number("SIDEKICK_MODEL_TIMEOUT", 120)
    return Model(
        model=name,
        api_key=SecretStr(key),
        base_url=address.geturl(),
        use_responses_api=settings.api == "responses",
        timeout=timeout,
        stream_chunk_timeout=timeout,
        stream_usage=True,
        max_retries=0,
        **options,
    )


def price(settings: Settings, name: str) -> tuple[float, ...] | None:
    if given := settings.get("SIDEKICK_PRICES"):
        if not re.fullmatch(r"\d*\.?\d+(\s*[,/ ]\s*\d*\.?\d+){2}", given):
            raise SidekickError("SIDEKICK_PRICES must be three numbers, such as 0.75, 0.075, 4.50.")
        return tuple(map(float, re.findall(r"[\d.]+", given)))
    return _PRICES.get(re.sub(r"^openai/|-\d{4}-\d\d-\d\d$", "", name))


def usage_of(reply: AIMessage, settings: Settings, role: Role) -> ModelUsed:
    used = ModelUsed(role=role, model=model_name(settings, role))
    if usage := reply.usage_metadata:
        used.input_tokens, used.output_tokens = usage["input_tokens"], usage["output_tokens"]
        used.cached_tokens = usage.get("input_token_details", {}).get("cache_read") or 0
        if rates := price(settings, used.model):
            counts = (used.input_tokens - used.cached_tokens, used.cached_tokens, used.output_tokens)
            used.dollars = sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6
    return used


async def check_model(settings: Settings) -> None:
    """Make one small call that offers a tool, since a model that takes no tools is of no use."""
    if not settings.has_model:
        raise SidekickError(NO_MODEL)
    tool = {"name": "ping", "description": "Not needed.", "parameters": {"type": "object", "properties": {}}}
    try:
        await engine.run(chat_model(settings, patient=False).bind_tools([tool]).ainvoke("Reply with the word OK."))
    except Exception as error:
        raise SidekickError(explain(error)) from error
