"""One turn of a standing errand: a check that needs no model where that will do, and otherwise a run."""

import asyncio
from dataclasses import asdict

from filelock import FileLock

from sidekick import Sidekick
from sidekick_app.open_conversations import sidekick_for
from sidekick_core import engine
from sidekick_core.conversation.checklists import first_checklist
from sidekick_core.conversation.events import Checklist, Listed, Noticed
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.listing import rename_conversation
from sidekick_core.conversation.view import Step
from sidekick_core.errands.costs import UNATTENDED, allowance
from sidekick_core.errands.quiet import Surroundings, first_change, reads_to_repeat
from sidekick_core.errands.runs import (
    PUSH_TOOL,
    UNDER_WAY,
    Run,
    add_run,
    briefing,
    has_read_private,
    note_run,
    recent_runs,
    run_of,
)
from sidekick_core.errands.store import Errand, find_errand, move_on
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database
from sidekick_core.workspace.sandbox import Sandbox


class NoRoomYet(SidekickError):
    """It passes by itself, when the runs under way have ended."""


def errand_lock(errand_id: int) -> FileLock:
    """Held, across threads and processes, by whoever is deciding what this errand does next."""
    return FileLock(database().home / "locks" / f"errand.{errand_id}.lock")


def run_errand(errand_id: int, now: float, origin: str, *, in_full: bool) -> Run:
    """Take a turn whatever the schedule says."""
    with errand_lock(errand_id):
        errand = find_errand(errand_id)
        if any(run.status in UNDER_WAY for run in runs_begun(errand)):
            raise SidekickError("Its last run is still working or waiting for you. Finish or stop that one first.")
        return take_turn(errand, now, origin, in_full=in_full)


def runs_begun(errand: Errand) -> list[Run]:
    """Its recent runs, once any that a crash caught before its first word has been set going. Needs its lock."""
    for run in recent_runs(errand)[:1]:
        if not run.begun:
            _begin(errand, run.conversation, run.budget, change="")
    return recent_runs(errand)


def take_turn(errand: Errand, now: float, origin: str, *, in_full: bool = False) -> Run:
    """The new run, or the last one with another check to its name. Needs the errand's lock."""
    _budget(errand, now, origin)
    around, change = Surroundings.of(Sandbox.current()), ""
    last = next(iter(recent_runs(errand)), None)
    if last and not in_full and (reads := reads_to_repeat(errand, last, now, around)) and _has_same_code(errand, last):
        change = engine.submit(_check(last, reads)).result()
        errand = find_errand(errand.id or 0)  # it may have been edited or deleted meanwhile
        if not change and last.id > errand.edited_after:
            with database().transaction():
                note_run(last.conversation, checks=last.checks + 1, checked=now)
                _use_up_time(errand, now, origin)
            return run_of(last.conversation) or last
    conversation = sidekick_for().conversation_id
    with database().transaction():
        budget = _budget(errand, now, origin)
        add_run(errand, conversation, now)
        note_run(conversation, origin=origin, begun=False, budget=budget, **asdict(around))
        _use_up_time(errand, now, origin)
    _begin(errand, conversation, budget, change)
    return recent_runs(errand)[0]


def carry_on(run: Run, now: float) -> None:
    """In the same conversation, whose record keeps anything from being done twice."""
    note_run(run.conversation, retries=run.retries + 1, retried=now)
    sidekick = sidekick_for(run.conversation)
    engine.submit(sidekick.carry_on()).result()
    engine.submit(_tidy_after(sidekick))


def _budget(errand: Errand, now: float, origin: str) -> float:
    if origin not in UNATTENDED:
        return errand.max_dollars
    if (budget := allowance(errand, now)) is None:
        raise NoRoomYet("Runs under way may use up today's cap in dollars. Try again when they have ended.")
    return budget


def _use_up_time(errand: Errand, now: float, origin: str) -> None:
    if origin == "schedule" and errand.next_run and errand.next_run <= now:
        move_on(errand, now)


async def _check(last: Run, reads: list[Step]) -> str:
    with Settings.load().pinned():
        toolbox = (await asyncio.to_thread(_toolbox_type))((), lambda _: None, lambda _: "", last.conversation)
        try:
            from sidekick_core.door.door import Door

            journal = Journal(last.conversation)
            door = Door(journal, {ability.tool.name: ability for ability in await toolbox.abilities()})
            return await first_change(journal, reads, door.look)
        except Exception:
            return "They could not be repeated."  # the run meets the same fault, and reports it
        finally:
            await toolbox.close()


def _toolbox_type() -> type:
    from sidekick_tools import Toolbox  # takes seconds, which the engine's other runs must not wait for

    return Toolbox


def _begin(errand: Errand, conversation: str, budget: float, change: str) -> None:
    sidekick = sidekick_for(conversation)
    try:
        if not sidekick.view.tasks:
            engine.submit(_send(sidekick, errand, budget, briefing(errand, change), _checklist_of(errand))).result()
    except SidekickError as error:
        note_run(conversation, begun=True, status="failed", trouble=str(error))
        raise
    rename_conversation(conversation, errand.name)
    note_run(conversation, begun=True)
    if (run := run_of(conversation)) and run.origin == "schedule":
        engine.submit(_tidy_after(sidekick))


def _checklist_of(errand: Errand) -> Checklist | None:
    """That of the last run, if it was met. One that cannot be met is better drawn anew."""
    begun = [run for run in recent_runs(errand) if run.begun and run.id > errand.edited_after]
    return first_checklist(Journal(begun[0].conversation).view) if begun and begun[0].status == "met" else None


def _code_of(errand: Errand) -> tuple[str, str]:
    """Or else why it has none to run."""
    try:
        return errand.code(), ""
    except SidekickError as error:
        return "", str(error)


def _has_same_code(errand: Errand, last: Run) -> bool:
    journal = Journal(last.conversation)
    return journal.vault.reveal(journal.view.tasks[0].started.code) == _code_of(errand)[0]


async def _send(sidekick: Sidekick, errand: Errand, budget: float, background: str, known: Checklist | None) -> None:
    unasked = (PUSH_TOOL,) if errand.notify else ()
    code, trouble = await asyncio.to_thread(_code_of, errand)
    await sidekick.send(
        errand.whole_request,
        errand.criteria,
        background=background,
        unasked=unasked,
        max_dollars=budget,
        standing=True,
        background_is_public=not has_read_private(errand),
        skill=errand.skill,
        code=code,
    )
    if trouble:
        Journal(sidekick.conversation_id).add(Noticed(text=f"This run does without its skill's code. {trouble}"))
    if known:  # the worker is still being set up, so it finds this and draws none
        Journal(sidekick.conversation_id).add(Listed(checklist=known))


async def _tidy_after(sidekick: Sidekick) -> None:
    """Nobody is watching, so its browser and servers need not linger."""
    await sidekick.wait()
    if sidekick.status not in (*UNDER_WAY, "needs_you"):
        sidekick.cleanup()
