"""What tidy_mail does, and the card that asks before it. Everything here blocks."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from sidekick_core.abilities import OutcomeUnknown, result
from sidekick_core.conversation.events import Approval, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import one_line
from sidekick_core.mail import display
from sidekick_core.mail.account import Account, server_words
from sidekick_core.mail.mailbox import Listed, Mailbox, open_mailbox

Action = Literal["archive", "move", "trash", "flag", "unflag", "read", "unread"]
MAX_MESSAGES = 200
_MARKS = {
    "flag": ("\\Flagged", True),
    "unflag": ("\\Flagged", False),
    "read": ("\\Seen", True),
    "unread": ("\\Seen", False),
}
# The card's question, and the result's report.
_WORDS = {
    "archive": ("Archive {what}?", "Archived {what} in {folder}."),
    "move": ("Move {what} to {folder}?", "Moved {what} to {folder}."),
    "trash": ("Move {what} to the trash?", "Moved {what} to {folder}, the trash."),
    "flag": ("Flag {what}?", "Flagged {what}."),
    "unflag": ("Take the flag off {what}?", "Took the flag off {what}."),
    "read": ("Mark {what} as read?", "Marked {what} as read."),
    "unread": ("Mark {what} as unread?", "Marked {what} as unread."),
}


@dataclass(frozen=True)
class _Job:
    messages: list[Listed]
    folder: str = ""  # where they go, if they move
    is_new: bool = False  # that folder has yet to be made


def card(account: Account, ids: list[str], action: Action, folder: str) -> Approval:
    with open_mailbox(account) as mailbox:
        job = _job(mailbox, ids, action, folder)
    what = _counted(job.messages)
    return Approval(
        kind="mail",
        title=_WORDS[action][0].format(what=what, folder=job.folder),
        details=[(f"{each.date.day} {each.date:%b %Y}", display.headline(each)) for each in job.messages],
        warnings=[f"There is no folder {job.folder} yet, so it will be made."] if job.is_new else [],
        effect=Effect(kind="mail", action=action, target=job.folder, content=what),
        witness=" ".join(each.id for each in job.messages),
    )


def tidy(account: Account, ids: list[str], action: Action, folder: str) -> tuple[str, Any]:
    done: list[Listed] = []
    refusal = "it accepted the change but did not make it"
    with open_mailbox(account) as mailbox:
        job = _job(mailbox, ids, action, folder)
        folder = mailbox.make_folder(job.folder) if job.is_new else job.folder
        by_folder = defaultdict(list)
        for listed in job.messages:
            by_folder[listed.folder].append(listed)
        for messages in by_folder.values():
            try:
                done += _apply(mailbox, messages, action, folder)
            except (OSError, IMAPClientAbortError) as error:
                raise OutcomeUnknown(
                    "The connection to the mail server broke off. Search to see what was done."
                ) from error
            except (IMAPClientError, SidekickError) as error:
                refusal = server_words(error)
    if not done:
        raise SidekickError(f"Nothing was changed. The mail server refused: {refusal}")
    report = _WORDS[action][1].format(what=_counted(done), folder=folder)
    lines = [f"{report} Their ids have changed." if folder else report]
    lines += map(display.headline, done)
    if left := [each.id for each in job.messages if each not in done]:
        lines.append(f"Not changed: {', '.join(left)}. The mail server refused: {refusal}")
    effects = [Effect(kind="mail", action=action, target=folder, content=display.headline(each)) for each in done]
    return result("\n".join(lines), effects=effects, private=True)


def _apply(mailbox: Mailbox, messages: list[Listed], action: Action, folder: str) -> list[Listed]:
    """Returns those that the server then shows as changed."""
    if folder:
        mailbox.move(messages, folder)
        keeps_all = messages[0].folder == mailbox.special("all")
        unchanged = [] if keeps_all else mailbox.again(messages)
    else:
        mailbox.mark(messages, *_MARKS[action])
        unchanged = [each for each in mailbox.again(messages) if not _is_marked(each, action)]
    return [each for each in messages if each.uid not in {other.uid for other in unchanged}]


def _is_marked(listed: Listed, action: Action) -> bool:
    flag, on = _MARKS[action]
    return (listed.flagged if flag == "\\Flagged" else not listed.unread) == on


def _job(mailbox: Mailbox, ids: list[str], action: Action, folder: str) -> _Job:
    ids = list(dict.fromkeys(map(str.strip, ids)))
    if not 0 < len(ids) <= MAX_MESSAGES:
        raise SidekickError(f"Give the ids of 1 to {MAX_MESSAGES} messages, from search_archive.")
    messages = list(map(mailbox.get, ids))
    if action in _MARKS:
        return _Job(messages)
    known = _destinations(mailbox, action, folder := one_line(folder))
    if len(known) > 1:
        raise SidekickError(f"Several folders have that name. Give one of: {', '.join(known)}.")
    folder = known[0] if known else folder if action == "move" else action.title()
    messages = [each for each in (_as_in_inbox(mailbox, listed) for listed in messages) if each.folder != folder]
    if not messages:
        raise SidekickError(f"Nothing to move: they are in {folder} already.")
    return _Job(messages, folder, is_new=not known)


def _destinations(mailbox: Mailbox, action: Action, folder: str) -> list[str]:
    if action != "move":
        known = (action == "archive" and mailbox.special("all")) or mailbox.special(action)
        return [known] if known else []
    if not folder:
        raise SidekickError("Name the folder to move them to.")
    return mailbox.named(folder)


def _as_in_inbox(mailbox: Mailbox, listed: Listed) -> Listed:
    """Gmail lists a message in All Mail, but only moving its twin takes it out of the inbox."""
    is_in_all = listed.folder == mailbox.special("all")
    return (is_in_all and mailbox.with_message_id("INBOX", listed.message_id)) or listed


def _counted(messages: list[Listed]) -> str:
    return "1 message" if len(messages) == 1 else f"{len(messages)} messages"
