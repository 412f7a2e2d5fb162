"""OpenAI on the Responses API, and any compatible server on Chat Completions."""

import json
import warnings
import zlib
from functools import cache, partial
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient, DefaultHttpxClient
from pydantic import PrivateAttr, SecretStr

from sidekick_core.models.faults import NotTheApi
from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options
from sidekick_core.models.providers.late_tools import LateTools

warnings.filterwarnings("ignore", "(?s)Pydantic serializer warnings.*'thinking'")  # at each of Magistral's pieces

# Kept as lines of JSON, since LangChain would glue the fields of the pieces together.
PIECES = "reasoning_pieces"


def _sent_as_is(payload: dict[str, Any], history: str) -> dict[str, Any]:
    """The SDK walks its typed arguments in Python at every call, which for a long history is most of a step's time."""
    large = {key: payload.pop(key) for key in ("tools", history) if key in payload}
    return payload | {history: [], "extra_body": {**(payload.get("extra_body") or {}), **large}}


class Responses(ChatOpenAI):
    _late_tools: LateTools = PrivateAttr(default_factory=LateTools)

    def _get_request_payload(self, input_: Any, *, late_tools: bool = True, **options: Any) -> dict[str, Any]:
        # LangChain looks at each character of each result, so results are put in afterwards.
        texts = {m.tool_call_id: m.content for m in input_ if m.type == "tool" and isinstance(m.content, str)}
        emptied = [
            m.model_copy(update={"content": ""}) if m.type == "tool" and m.tool_call_id in texts else m for m in input_
        ]
        payload = super()._get_request_payload(emptied, **options)
        for item in payload["input"]:
            if item.get("type") == "function_call_output":
                item["output"] = texts.get(item["call_id"], item["output"])
            elif item.get("role") == "user" and isinstance(item["content"], list):
                for part in item["content"]:
                    if part["type"] == "input_image":
                        part.setdefault("detail", "auto")  # the API requires it, and LangChain leaves it out
        # It sends a conversation's requests to the machine that has their beginning in its cache.
        opening = next((message.text for message in input_ if message.type == "human"), "")
        payload["prompt_cache_key"] = f"{zlib.crc32(opening.encode(errors='replace')):08x}"
        can_add = (self.profile or {}).get("mid_conversation_tools") and input_[0].type == "system"
        if late_tools and can_add and payload.get("tools"):
            payload = self._late_tools.placed(payload)
        return _sent_as_is(payload, "input")


class Compatible(ChatOpenAI):
    """Keeps the reasoning state that ChatOpenAI drops and that Gemini, DeepSeek and OpenRouter want back."""

    def _convert_chunk_to_generation_chunk(self, chunk: dict[str, Any], *args: Any) -> ChatGenerationChunk | None:
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        if isinstance(delta.get("content"), list):  # Magistral's thinking
            delta["content"] = "".join(part.get("text") or "" for part in delta["content"])
        if converted := super()._convert_chunk_to_generation_chunk(chunk, *args):
            pieces = [{"detail": detail} for detail in delta.get("reasoning_details") or []]
            pieces += [
                {"call": call.get("id"), "extra": call["extra_content"]}
                for call in delta.get("tool_calls") or []
                if call.get("extra_content")
            ]
            kept = converted.message.additional_kwargs
            if pieces:
                kept[PIECES] = "".join(json.dumps(piece) + "\n" for piece in pieces)
            kept |= {key: delta[key] for key in ("reasoning_content", "refusal") if delta.get(key) is not None}
        return converted

    def _get_request_payload(self, input_: Any, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        for message, sent in zip(input_, payload["messages"], strict=True):
            if isinstance(message, AIMessage):
                _restore_reasoning(message.additional_kwargs, sent)
        return _sent_as_is(payload, "messages")


def _restore_reasoning(kept: dict[str, Any], sent: dict[str, Any]) -> None:
    if "reasoning_content" in kept:
        sent["reasoning_content"] = kept["reasoning_content"]
    for piece in map(json.loads, kept.get(PIECES, "").splitlines()):
        if "detail" in piece:
            _add_detail(sent.setdefault("reasoning_details", []), piece["detail"])
        elif calls := sent.get("tool_calls"):  # Gemini signs the first call, whose id may have been replaced
            next((call for call in calls if call["id"] == piece["call"]), calls[0])["extra_content"] = piece["extra"]


def _add_detail(details: list[dict[str, Any]], detail: dict[str, Any]) -> None:
    """A text arrives in pieces, of which the last carries the signature of the whole."""
    last = details[-1] if details else {}
    words = next((key for key in ("text", "summary") if key in last), None)
    if words and all(last.get(key) == detail.get(key) for key in ("type", "index")):
        last |= {key: value for key, value in detail.items() if value} | {
            words: (last[words] or "") + (detail.get(words) or "")
        }
    else:
        details.append(detail)


async def _refuse_what_is_no_stream(response: Any) -> None:
    """The SDK reads a web page, or LM Studio's error with status 200, as a stream with nothing in it."""
    kind = response.headers.get("content-type", "")
    if response.status_code == 200 and ("html" in kind or "json" in kind):
        await response.aread()
        if not response.text.lstrip().startswith(("data:", "event:", ":")):
            raise NotTheApi("" if "html" in kind else response.text)


@cache
def _client() -> DefaultAsyncHttpxClient:
    return DefaultAsyncHttpxClient(event_hooks={"response": [_refuse_what_is_no_stream]})


# Never called. ChatOpenAI would make one for each address, and read every certificate each time.
_blocking_client = cache(DefaultHttpxClient)


def _for_responses(options: Options) -> Options:
    if wanted := options.pop("response_format", None):
        options["text"] = {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}}
    return options


def _for_chat(is_openais: bool, options: Options) -> Options:
    # Past LangChain, which would parse a reply that has a format, and rename the cap to one that Ollama ignores.
    as_written = ["response_format", *([] if is_openais else ["max_tokens"])]
    body = {name: options.pop(name) for name in as_written if name in options}
    return options | {"extra_body": body}


def connect(profile: Profile) -> Connection:
    shared: dict[str, Any] = {
        "model": profile.name,
        "api_key": SecretStr(profile.key or "none"),
        "base_url": profile.url,
        "use_responses_api": profile.api == "responses",
        "http_async_client": _client(),
        "http_client": _blocking_client(),
        "stream_chunk_timeout": None,
        "stream_usage": True,
        "max_retries": 0,
    }
    if profile.api == "chat":
        is_openais = bool(profile.listed and profile.listed.provider.id in ("openai", "azure"))
        return Connection(Compatible(**shared), partial(_for_chat, is_openais))
    if not profile.name.startswith(("gpt-4", "gpt-3")):  # these refuse a reasoning effort
        shared |= {"reasoning": {"effort": "low"}, "include": ["reasoning.encrypted_content"]}
    model = Responses(store=False, **shared)
    _ = model.root_async_client.responses  # imported at first use, which had better be here, off the engine's loop
    return Connection(model, _for_responses, pictures_in_results=True)
