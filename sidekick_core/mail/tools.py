"""The mail tools. Sending and tidying ask."""

import asyncio
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from langchain_core.tools import tool
from pydantic import BeforeValidator

from sidekick_core.abilities import Ability, Group
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.mail import incoming, outgoing, tidying
from sidekick_core.mail.account import Account, is_set_up
from sidekick_core.mail.query import SYNTAX
from sidekick_core.settings import Settings
from sidekick_core.workspace.sandbox import Sandbox

MAIL = Group("mail", "search, read, draft, send and tidy the user's mail")


def _account() -> Account:
    return Account.of(Settings.current())


def mail_abilities(sandbox: Sandbox) -> list[Ability]:
    if not is_set_up(Settings.current()):
        return []

    @tool(
        description=f"List the user's mail in all folders, newest first. query: {SYNTAX}; empty for all.",
        response_format="content_and_artifact",
    )
    async def search_archive(query: str, page: int = 1) -> tuple[str, Any]:
        return await asyncio.to_thread(incoming.search, _account(), query, page)

    @tool(response_format="content_and_artifact")
    async def read_mail(
        id: str, thread: bool = False, save_attachments: bool = False, part: int = 1
    ) -> tuple[str, Any]:
        """Read a message by its id from search_archive, or its whole thread. Save attachments to open them."""
        save_in = sandbox if save_attachments else None
        if thread:
            return await asyncio.to_thread(incoming.read_thread, _account(), id, save_in)
        return await asyncio.to_thread(incoming.read_message, _account(), id, part, save_in)

    @tool(response_format="content_and_artifact")
    async def draft_reply(id: str, body: str, cc: Sequence[str] = ()) -> tuple[str, Any]:
        """Save a plain-text reply to a message in Drafts, without sending it."""
        return await asyncio.to_thread(outgoing.draft_reply, _account(), id, body, list(cc))

    @tool(response_format="content_and_artifact")
    async def send_mail(
        body: str,
        to: Sequence[str] = (),
        subject: str = "",
        cc: Sequence[str] = (),
        bcc: Annotated[Sequence[str], BeforeValidator(outgoing.as_list)] = (),
        attachments: Sequence[str] = (),
        reply_id: str = "",
        forward_id: str = "",
    ) -> tuple[str, Any]:
        """Send plain-text mail. To reply, give the message's id as reply_id: to and subject are then filled in. forward_id passes a message on with its attachments. attachments: sandbox paths."""  # noqa: E501
        args = {"to": to, "cc": cc, "subject": subject, "body": body, "attachments": attachments, "reply_id": reply_id}
        args |= {"bcc": bcc, "forward_id": forward_id}
        stopped = threading.Event()
        try:
            return await asyncio.to_thread(outgoing.send, _account(), sandbox, args, stopped)
        finally:
            stopped.set()  # Stop cancels only this task, and the thread must not go on to send

    @tool(response_format="content_and_artifact")
    async def tidy_mail(ids: list[str], action: tidying.Action, folder: str = "") -> tuple[str, Any]:
        """Do one thing to messages, all in one call. folder: where to move them."""
        return await asyncio.to_thread(tidying.tidy, _account(), ids, action, folder)

    async def ask_before_tidying(args: Args) -> Approval:
        return await asyncio.to_thread(tidying.card, _account(), args["ids"], args["action"], args.get("folder", ""))

    async def ask_before_sending(args: Args) -> Approval:
        return await asyncio.to_thread(outgoing.card, _account(), sandbox, args)

    abilities = [
        Ability(search_archive, _searching, reveals=("query",), reads=True, parallel=True),
        Ability(read_mail, _reading, reads=True),  # in order, since a later call may read what it saves
        Ability(draft_reply, lambda _: "Saving a reply in Drafts", reveals=("body", "cc"), acts=True, effect=_drafted),
        Ability(
            send_mail, _sending, gate=ask_before_sending, reveals=tuple(outgoing.EDITABLE), acts=True, effect=_sent
        ),
        Ability(tidy_mail, lambda _: "Tidying your mail", gate=ask_before_tidying, reveals=("folder",), acts=True),
    ]
    return [replace(ability, group=MAIL) for ability in abilities]


def _drafted(args: Args) -> Effect:
    """Only the message that it answers tells to whom."""
    return outgoing.effect("draft", [], "")


def _sent(args: Args) -> Effect | None:
    """None where its card has yet to fill in the recipients or the subject."""
    if not (args.get("to") and args.get("subject")):
        return None
    everyone = [*args["to"], *args.get("cc", []), *outgoing.as_list(args.get("bcc", []))]
    return outgoing.effect("send", everyone, args["subject"])


def _searching(args: Args) -> str:
    return f"Searching your mail for “{args['query']}”" if args.get("query") else "Looking at your latest mail"


def _reading(args: Args) -> str:
    what = "a mail thread" if args.get("thread") else "a message"
    return f"Reading {what}" + (" and saving its attachments" if args.get("save_attachments") else "")


def _sending(args: Args) -> str:
    """Without recipients, which the user may yet change."""
    if args.get("forward_id"):
        return "Forwarding a mail"
    return "Sending a reply" if args.get("reply_id") else "Sending a mail"
