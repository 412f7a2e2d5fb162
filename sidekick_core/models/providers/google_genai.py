"""Gemini's own API, which caches a repeated beginning by itself."""

from langchain_google_genai import ChatGoogleGenerativeAI

from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options


def _translate(options: Options) -> Options:
    if "max_tokens" in options:
        options["max_output_tokens"] = options.pop("max_tokens")
    return options


def connect(profile: Profile) -> Connection:
    # Its `max_retries` counts attempts.
    model = ChatGoogleGenerativeAI(
        model=profile.name, api_key=profile.key, base_url=profile.url, vertexai=False, max_retries=1
    )
    return Connection(model, _translate)
