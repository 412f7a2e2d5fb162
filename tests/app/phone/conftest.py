import pytest

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.phone import telegram as adapter
from sidekick_app.phone.link import Link
from sidekick_core import engine
from sidekick_core.conversation.listing import list_conversations


class Phone:
    """Sidekick's two loops, turned by hand."""

    def __init__(self):
        self.link = Link()

    def restart(self):
        self.link._lock.release()
        self.link = Link()

    def settle(self):
        self.link.listen()
        for conversation in list_conversations():
            engine.submit(sidekick_for(conversation.id).wait()).result(120)
        self.link.report()

    @property
    def sidekick(self):
        return sidekick_for(list_conversations()[0].id)


@pytest.fixture
def phone(telegram, tidy_desk, monkeypatch):
    monkeypatch.setattr(adapter, "ALBUM_SECONDS", 0)
    return Phone()
