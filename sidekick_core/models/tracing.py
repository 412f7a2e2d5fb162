"""LangSmith tracing: on only when its variables are set, and with private values taken out."""

from contextlib import AbstractContextManager
from functools import cache

from langsmith import Client, tracing_context

from sidekick_core.privacy.vault import redact
from sidekick_core.settings import Settings


@cache
def _client(url: str, key: str, workspace: str) -> Client:
    # A tool's own run holds revealed arguments and an unmasked result.
    return Client(api_url=url or None, api_key=key, workspace_id=workspace or None, anonymizer=redact)


def tracing(settings: Settings) -> AbstractContextManager[None]:
    key = settings.get("LANGSMITH_API_KEY")
    if not (key and settings.flag("LANGSMITH_TRACING")):
        return tracing_context(enabled=False)
    client = _client(settings.get("LANGSMITH_ENDPOINT"), key, settings.get("LANGSMITH_WORKSPACE_ID"))
    return tracing_context(enabled=True, client=client, project_name=settings.get("LANGSMITH_PROJECT", "sidekick"))
