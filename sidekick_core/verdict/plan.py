"""Ticks off the worker's plan, as far as the verdict bears it out."""

from sidekick_core.conversation.events import Todo, Verdict
from sidekick_core.conversation.happenings import left_undone
from sidekick_core.conversation.view import Step, Task


def settled(task: Task, verdict: Verdict) -> list[Todo]:
    """The item under which an action was left undone is not ticked, whatever the worker said."""
    undone = {each.step for each in left_undone(verdict.happened)}
    steps = task.steps
    unticked = {place for step in steps if step.number in undone for place in _items_of(step, task, steps)}
    failed = [point for point in verdict.points if not point.met]
    # Where nothing else is wrong, the item that the worker was last at is finished too.
    rest_is_right = 0 < len(failed) <= len(undone) and all(point.kind == "action" for point in failed)

    def is_done(todo: Todo) -> bool:
        return verdict.status == "met" or todo.status == "completed" or (rest_is_right and todo.status == "in_progress")

    return [
        Todo(content=todo.content, status="completed" if is_done(todo) and place not in unticked else "pending")
        for place, todo in enumerate(task.todos)
    ]


def _items_of(step: Step, task: Task, steps: list[Step]) -> list[int]:
    """The places, in the last plan, of the items that a step may have been taken under."""
    # A plan that ticks everything beside a step leaves it under the last item that was open before.
    plans = [(batch, todos) for batch, todos in task.plans if batch <= step.batch]
    for batch, todos in reversed(plans):
        if not (remaining := [todo for todo in todos if todo.status != "completed"]):
            continue
        if todos is not plans[-1][1]:
            items = remaining[-1:]
        else:
            items = [todo for todo in remaining if todo.status == "in_progress"] or remaining[:1]
            if any(batch <= other.batch < step.batch for other in steps):
                # The worker went on without saying so, and may have reached any item that it never announced.
                announced = {todo.content for _, plan in task.plans for todo in plan if todo.status == "in_progress"}
                items += [todo for todo in remaining if todo.content not in announced]
        last = [todo.content for todo in task.todos]  # in which a reworded item keeps its place
        places = [last.index(todo.content) if todo.content in last else todos.index(todo) for todo in items]
        # Of several, the worker may have said which by leaving it open and ticking the others.
        return [place for place in places if place < len(last) and task.todos[place].status != "completed"] or places
    return []
