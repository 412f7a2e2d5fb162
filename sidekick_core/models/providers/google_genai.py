"""Gemini's own API, which caches a repeated beginning by itself."""

from typing import Any

from langchain_google_genai import ChatGoogleGenerativeAI

from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options

_NO_SIGNATURE = "skip_thought_signature_validator"  # Google's stand-in, for a call that another model made


class Gemini(ChatGoogleGenerativeAI):
    def _prepare_request(self, *args: Any, **options: Any) -> dict[str, Any]:
        request = super()._prepare_request(*args, **options)
        # LangChain does this only for a name with a version in it, which gemini-flash-latest is not.
        for content in request["contents"]:
            first_call = next((part for part in content.parts if part.function_call), None)
            if first_call and not first_call.thought_signature:
                first_call.thought_signature = _NO_SIGNATURE
        # As JSON Schema, since Gemini's own kind of schema cannot describe an object with free keys.
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in options.get("tools") or []}
        for tool in request["config"].tools or []:
            for declared in tool.function_declarations:
                declared.parameters, declared.parameters_json_schema = None, schemas[declared.name]
        return request


def _translate(options: Options) -> Options:
    if "max_tokens" in options:
        options["max_output_tokens"] = options.pop("max_tokens")
    return options


def connect(profile: Profile) -> Connection:
    given: dict[str, Any] = {"api_key": profile.key, "base_url": profile.url, "max_retries": 1}  # it counts attempts
    return Connection(Gemini(model=profile.name, vertexai=False, **given), _translate)
