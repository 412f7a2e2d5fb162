import pytest

from sidekick_core.tools.sandbox import Sandbox


@pytest.fixture
def sandbox():
    return Sandbox.current()
