"""Ollama's own API, the only one through which its context size can be set."""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from langchain_core.outputs import ChatGenerationChunk
from langchain_ollama import ChatOllama

from sidekick_core.models.listing import headers_for, shown_by_ollama
from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options


class Ollama(ChatOllama):
    """ChatOllama parses any text argument that looks like JSON, so that no JSON file could be written."""

    async def _astream(self, *args: Any, **options: Any) -> AsyncIterator[ChatGenerationChunk]:
        parameters = {tool["function"]["name"]: tool["function"]["parameters"] for tool in options.get("tools", [])}
        async for chunk in super()._astream(*args, **options):
            for call in getattr(chunk.message, "tool_call_chunks", []):
                call["args"] = _with_text_as_text(call["args"], parameters.get(call["name"], {}).get("properties", {}))
            yield chunk


def _with_text_as_text(arguments: str, properties: dict[str, Any]) -> str:
    def restored(name: str, value: Any) -> Any:
        was_text = properties.get(name, {}).get("type") == "string" and isinstance(value, dict | list)
        return json.dumps(value, ensure_ascii=False) if was_text else value

    return json.dumps({name: restored(name, value) for name, value in json.loads(arguments).items()})


def _translate(context_tokens: int, options: Options) -> Options:
    limits = {"num_ctx": context_tokens, "num_predict": options.pop("max_tokens", -1)}
    return options | {"options": limits}


def connect(profile: Profile) -> Connection:
    model = Ollama(
        model=profile.name,
        base_url=profile.url,
        # Its thinking comes back only if it is asked for, and asking a model that has none is refused.
        reasoning="thinking" in (shown_by_ollama(profile).get("capabilities") or []) or None,
        client_kwargs={"headers": headers_for(profile)},
    )
    return Connection(model, partial(_translate, profile.context_tokens))
