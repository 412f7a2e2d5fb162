"""Ticks off the worker's plan, as far as the verdict bears it out."""

from sidekick_core.conversation.events import Todo, Verdict
from sidekick_core.conversation.happenings import left_undone
from sidekick_core.verdict.wording import likeness


def settled(todos: list[Todo], verdict: Verdict) -> list[Todo]:
    """The item nearest in its words to an action that was left undone is not ticked, whatever the worker said."""
    undone = left_undone(verdict.happened) if todos else []
    unticked = [max(todos, key=lambda todo: likeness(todo.content, each.text)) for each in undone]
    all_done = verdict.status == "met" and not undone
    ticks = (todo not in unticked and (all_done or todo.status == "completed") for todo in todos)
    return [
        Todo(content=t.content, status="completed" if tick else "pending") for t, tick in zip(todos, ticks, strict=True)
    ]
