"""Anthropic's Messages API."""

from typing import Any

from langchain_anthropic import ChatAnthropic

from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options


def _streamed(function: dict[str, Any]) -> dict[str, Any]:
    """Unless told otherwise, Anthropic holds each argument back until it is whole, which looks like a hang."""
    described = {"name": function["name"], "description": function.get("description", "")}
    return described | {"input_schema": function["parameters"], "eager_input_streaming": True}


def _translate(options: Options) -> Options:
    if options.get("tool_choice") == "none":
        options["tool_choice"] = {"type": "none"}
    if options.get("response_format", {}).get("type") == "json_object":
        del options["response_format"]
    if options.get("tools"):  # writing to the cache costs extra, and only the worker's requests are read again
        options["cache_control"] = {"type": "ephemeral"}
        options["tools"] = [_streamed(tool["function"]) for tool in options["tools"]]
    return options


def connect(profile: Profile) -> Connection:
    given: dict[str, Any] = {"model": profile.name, "api_key": profile.key, "base_url": profile.url}
    model = ChatAnthropic(**given, max_retries=0, stream_chunk_timeout=None)
    return Connection(model, _translate, pictures_in_results=True)
