"""The calendar tools. With an account, every change asks. With none, an event is written to a file."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

from langchain_core.tools import InjectedToolCallId, tool
from pydantic.json_schema import SkipJsonSchema

from sidekick_core.abilities import Ability, Group
from sidekick_core.calendar.account import has_account, is_set_up
from sidekick_core.conversation.events import Approval, Args
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox

_PRIVATE = ("title", "location", "notes", "invite", "remove", "calendar")


def calendar_abilities(sandbox: Sandbox) -> list[Ability]:
    settings = Settings.current()
    writes = has_account(settings)
    offers = "add, change or delete them" if writes else "save an event"
    if is_set_up(settings):
        offers = f"read events, {offers}"
    group = Group("calendar", offers, "calendar")

    @tool(response_format="content_and_artifact")
    async def read_calendar(start: str, end: str, find: str = "", free_minutes: int = 0) -> tuple[str, Any]:
        """List events in all calendars between ISO times, or from a first to a last day. find: words to match. free_minutes: also list free gaps of that length."""  # noqa: E501
        return await asyncio.to_thread(_read, start, end, find, free_minutes)

    @tool(response_format="content_and_artifact")
    async def save_event(
        call: Annotated[str, InjectedToolCallId],
        title: str = "",
        start: str = "",
        end: str = "",
        location: str = "",
        notes: str = "",
        invite: Sequence[str] = (),
        repeat: str = "",
        reminder: int = 0,
        calendar: str = "",
        zone: str = "",
        id: str = "",
        series: bool = False,
        remove: Sequence[str] = (),
        version: SkipJsonSchema[str] = "",  # of the event that the card showed
    ) -> tuple[str, Any]:
        """Add an event, with ISO times, or its first and last day if all-day. repeat: an RRULE. reminder: minutes before. To change one, give its id and only what changes."""  # noqa: E501
        args: Args = {
            "title": title,
            "start": start,
            "end": end,
            "location": location,
            "notes": notes,
            "invite": invite,
        }
        args |= {"repeat": repeat, "reminder": reminder, "calendar": calendar, "zone": zone}
        args |= {"id": id, "series": series, "remove": remove, "version": version}
        return await asyncio.to_thread(_save, None if writes else sandbox, args, call)

    @tool(response_format="content_and_artifact")
    async def delete_event(id: str, series: bool = False, version: SkipJsonSchema[str] = "") -> tuple[str, Any]:
        """Delete an event by its id from read_calendar."""
        return await asyncio.to_thread(_delete, {"id": id, "series": series, "version": version})

    reading = Ability(read_calendar, _reading, reveals=("find",), reads=True, parallel=True, group=group)
    if not writes:
        filing = Ability(save_event, lambda _: "Writing an event to a file", reveals=_PRIVATE, acts=True, group=group)
        return [reading, filing] if is_set_up(settings) else [filing]
    return [
        reading,
        Ability(save_event, _saving, _ask_before_saving, reveals=_PRIVATE, acts=True, idempotent=True, group=group),
        Ability(
            delete_event, lambda _: "Deleting an event", _ask_before_deleting, acts=True, idempotent=True, group=group
        ),
    ]


def _reading(args: Args) -> str:
    return "Looking for free time in your calendar" if args.get("free_minutes") else "Reading your calendar"


def _saving(args: Args) -> str:
    return "Changing an event" if args.get("id") else "Adding an event to your calendar"


async def _ask_before_saving(args: Args) -> Approval:
    return await asyncio.to_thread(_card, args, deleting=False)


async def _ask_before_deleting(args: Args) -> Approval:
    return await asyncio.to_thread(_card, args, deleting=True)


# The calendar libraries are imported on first use, and off the event loop.


def _read(start: str, end: str, find: str, free_minutes: int) -> tuple[str, Any]:
    from sidekick_core.calendar.agenda import read

    return read(Settings.current(), start, end, find, free_minutes)


def _card(args: Args, deleting: bool) -> Approval:
    from sidekick_core.calendar.cards import deleting_card, saving_card

    return (deleting_card if deleting else saving_card)(Settings.current(), args)


def _save(sandbox: Sandbox | None, args: Args, call: str) -> tuple[str, Any]:
    from sidekick_core.calendar.saving import save, write_file

    return write_file(Settings.current(), sandbox, args, call) if sandbox else save(Settings.current(), args, call)


def _delete(args: Args) -> tuple[str, Any]:
    from sidekick_core.calendar.saving import delete

    return delete(Settings.current(), args)
