"""Any other provider that LangChain knows, once its package is installed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain.chat_models import init_chat_model

from sidekick_core.errors import SidekickError
from sidekick_core.models.profile import Profile
from sidekick_core.models.providers import Connection, Options
from sidekick_core.privacy.vault import redact
from sidekick_core.text import shorten


@contextmanager
def _env_file_in_environment(profile: Profile) -> Iterator[None]:
    """A provider's package finds its own variables, but only in the environment."""
    added = {name: value for name, value in profile.settings.values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _translate(options: Options) -> Options:
    """Only tools are known to mean the same everywhere. A reply's shape is also in its prompt."""
    return {name: value for name, value in options.items() if name == "tools"}


def connect(profile: Profile) -> Connection:
    # A service is moved to the Responses API when it says that it takes tools only there.
    given: dict[str, Any] = {"use_responses_api": True, "store": False} if profile.api == "responses" else {}
    try:
        with _env_file_in_environment(profile):
            model = init_chat_model(profile.name, model_provider=profile.provider, **given)
            if "max_retries" in type(model).model_fields:
                model = init_chat_model(profile.name, model_provider=profile.provider, max_retries=0, **given)
    except Exception as error:  # a missing package or key, which each names in its own way
        said = shorten(" ".join(redact(str(error)).split()), 300)
        raise SidekickError(f"{profile.provider} cannot be used yet: “{said}” Mend that, then retry.") from error
    return Connection(model, _translate, signals_the_end=False)
