import pytest

from sidekick_core.tools.sandbox import Sandbox
from tests.support.page import open_page, page_browser, page_url  # noqa: F401


@pytest.fixture
def sandbox():
    return Sandbox.current()
