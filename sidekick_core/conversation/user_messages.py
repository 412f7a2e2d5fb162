"""What a user's message means for a conversation: a new task, an answer to the worker's question, or a steer."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from sidekick_core.conversation.events import Answered, Steered, TaskStarted
from sidekick_core.conversation.journal import Status
from sidekick_core.conversation.view import View
from sidekick_core.errors import SidekickError
from sidekick_core.workspace.attachments import take_in
from sidekick_core.workspace.sandbox import Sandbox

MAX_MESSAGE = 100_000


def check_message(message: str, criteria: str, view: View, status: Status) -> None:
    if not message.strip():
        raise SidekickError("Say what you would like done.")
    if len(message) + len(criteria) > MAX_MESSAGE:
        raise SidekickError(f"A message can have up to {MAX_MESSAGE:,} characters. Attach longer text as a file.")
    if view.pending and status == "paused":
        raise SidekickError("Sidekick is waiting for your decision. Approve or decline first, then send this.")


def attach(files: Sequence[str | PathLike[str]]) -> list[str]:
    """Bring files and folders within the worker's reach, and return their names there."""
    return take_in(Sandbox.current(), [Path(file).expanduser() for file in files])


def as_event(task: TaskStarted, view: View, status: Status, same_task: bool) -> TaskStarted | Answered | Steered:
    """`task` is the message as it would be recorded if it began a new task."""
    if not view.tasks:
        return task
    known = {"", *map(str.strip, view.task.criteria.splitlines())}
    added = "\n".join(line for line in task.criteria.splitlines() if line.strip() not in known)
    if status == "working":
        return Steered(text=task.request, criteria=added, attachments=task.attachments)
    if same_task or (status == "needs_you" and not added):
        return Answered(text=task.request, criteria=added, attachments=task.attachments)
    return task
