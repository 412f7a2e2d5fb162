"""Finds a task's checklist in the journal."""

import hashlib
import json

from sidekick_core.conversation.events import Checklist, Listed, TaskStarted
from sidekick_core.conversation.view import Task, View


def basis_of(task: Task) -> str:
    """Changes with each steer, answer or change of criteria."""
    return hashlib.sha256(json.dumps([task.user_words, task.criteria]).encode()).hexdigest()[:16]


def current_checklist(view: View) -> Checklist | None:
    """The last task's, unless the user has said more since it was drawn."""
    basis = basis_of(view.task)
    for event in reversed(view.events):
        if isinstance(event, Listed) and event.checklist.basis == basis:
            return event.checklist
        if isinstance(event, TaskStarted):
            break
    return None


def first_checklist(view: View) -> Checklist | None:
    """For another run of the same request, which ignores it if the request or the criteria have changed."""
    first = next((event.checklist for event in view.events if isinstance(event, Listed)), None)
    return first if first and first.points else None
