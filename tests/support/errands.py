import json
import os
import time

import pytest

from sidekick_app import open_conversations
from sidekick_app.server import scheduler
from sidekick_core import engine
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import find_errand
from sidekick_core.tools.servers.config import config_path
from tests.support.fare_watch import Fare
from tests.support.telegram import BotApi


def wait(work):
    return engine.submit(work).result(120)


def latest(errand):
    return open_conversations.sidekick_for(recent_runs(errand)[0].conversation)


def run_when_due(errand, late=0):
    scheduler.tick(find_errand(errand.id).next_run + late)
    wait((sidekick := latest(errand)).wait())
    return sidekick


def look_in(errand):
    """A tick at which nothing is due."""
    scheduler.tick(find_errand(errand.id).next_run - 60)


@pytest.fixture
def fare(site, model):
    return site(Fare(model))


@pytest.fixture
def local_zone():
    """`local_zone(name)` sets this computer's time zone."""
    if not hasattr(time, "tzset"):
        pytest.skip("A process cannot change its time zone on Windows.")
    with pytest.MonkeyPatch.context() as patch:

        def move_to(name):
            patch.setitem(os.environ, "TZ", name)
            time.tzset()

        yield move_to
    time.tzset()


@pytest.fixture
def tidy_desk(model):
    yield
    for conversation in list_conversations():
        open_conversations.sidekick_for(conversation.id).cleanup()


@pytest.fixture
def telegram(monkeypatch):
    """A bot that is paired with its owner."""
    with BotApi() as api:
        for name, value in api.environment.items():
            monkeypatch.setenv(name, value)
        yield api


@pytest.fixture
def mcp_json():
    return lambda **servers: config_path().write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
