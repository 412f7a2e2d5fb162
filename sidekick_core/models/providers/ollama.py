"""Ollama's own API, the only one through which its context size can be set."""

from functools import partial

import requests
from langchain_ollama import ChatOllama

from sidekick_core.models.choice import Choice
from sidekick_core.models.listing import headers_for
from sidekick_core.models.providers import Connection, Options
from sidekick_core.net.http import request


def _translate(context_tokens: int, options: Options) -> Options:
    limits = {"num_ctx": context_tokens, "num_predict": options.pop("max_tokens", -1)}
    return options | {"options": limits}


def _thinks(choice: Choice) -> bool:
    """Its thinking comes back only if it is asked for, and asking a model that has none is refused."""
    try:
        url, asked = f"{choice.url}/api/show", {"model": choice.name}
        shown = request("POST", url, json=asked, headers=headers_for(choice), seconds=10)
        return "thinking" in shown.json()["capabilities"]
    except (requests.RequestException, LookupError, TypeError):
        return False  # the call itself will say what is wrong


def connect(choice: Choice) -> Connection:
    model = ChatOllama(
        model=choice.name,
        base_url=choice.url,
        reasoning=_thinks(choice) or None,
        client_kwargs={"headers": headers_for(choice)},
    )
    return Connection(model, partial(_translate, choice.context_tokens))
