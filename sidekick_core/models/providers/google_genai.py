"""Gemini's own API, which caches a repeated beginning by itself."""

from langchain_google_genai import ChatGoogleGenerativeAI

from sidekick_core.models.choice import Choice
from sidekick_core.models.providers import Connection, Options


def _translate(options: Options) -> Options:
    if "max_tokens" in options:
        options["max_output_tokens"] = options.pop("max_tokens")
    return options


def connect(choice: Choice) -> Connection:
    # Its `max_retries` counts attempts.
    model = ChatGoogleGenerativeAI(
        model=choice.name, api_key=choice.key, base_url=choice.url, vertexai=False, max_retries=1
    )
    return Connection(model, _translate)
