import pickle
from importlib import import_module

import pytest

from sidekick_core.moved import MOVED


@pytest.mark.slow
def test_every_old_path_gives_what_the_new_one_does():
    for old, new in MOVED.items():
        was, now = import_module(old), import_module(new)
        names = [name for name, value in vars(now).items() if callable(value) and not name.startswith("_")]
        names = [name for name in names if f"{old}.{name}" != "sidekick_app.cli.doctor"]  # a module now
        assert [name for name in names if getattr(was, name) is not getattr(now, name)] == [], old


def test_the_imports_that_the_released_manual_showed():
    import sidekick_core.export
    from sidekick_core.guards.budget import Budget
    from sidekick_core.tools.tables.read import read_table

    from sidekick_app.cli import main
    from sidekick_core import conversations, events
    from sidekick_core.conversation import listing
    from sidekick_core.models import chat_model, price

    assert conversations is listing and sidekick_core.export.__name__ == "sidekick_core.conversation.export"
    assert all(map(callable, (main, Budget, chat_model, price, read_table)))
    assert pickle.loads(b"csidekick_core.events\nTodo\n.") is events.Todo
