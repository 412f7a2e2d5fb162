import json
import os
import time

import pytest

from sidekick_app import open_conversations
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.tools.servers.config import config_path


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
def mcp_json():
    return lambda **servers: config_path().write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
