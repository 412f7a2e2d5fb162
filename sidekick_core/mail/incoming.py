"""What search_archive and read_mail do. Everything here blocks."""

from typing import Any

from sidekick_core.abilities import result
from sidekick_core.documents.passages import excerpt
from sidekick_core.errors import SidekickError
from sidekick_core.mail import display
from sidekick_core.mail.account import Account
from sidekick_core.mail.mailbox import Listed, Mailbox, open_mailbox
from sidekick_core.mail.parsing import reading
from sidekick_core.mail.parsing.quotations import Quotations
from sidekick_core.mail.query import Query
from sidekick_core.workspace.sandbox import Sandbox

PAGE_SIZE = 15
MAX_THREAD_MESSAGES = 120
ATTACHMENTS_FOLDER = "mail"
_OPENING_BYTES = 1_000_000  # holds a message's text without downloading all that is attached


def search(account: Account, query: str, page: int) -> tuple[str, Any]:
    parsed, page = Query.parse(query), max(page, 1)
    start = (page - 1) * PAGE_SIZE
    with open_mailbox(account) as mailbox:
        found, total = mailbox.search(parsed, start, PAGE_SIZE)
    text = display.listing(found, start, total, page + 1)
    if mailbox.may_miss_words:
        text += "\nThis server may miss words with letters outside ASCII. Also try without them."
    return result(text, private=bool(found))


def read_message(account: Account, id: str, part: int, save_in: Sandbox | None) -> tuple[str, Any]:
    quotations, files = Quotations(), list[str]()
    with open_mailbox(account) as mailbox:
        listed = mailbox.get(id)
        content = reading.content(mailbox.download(listed))
        if parent := mailbox.parent(listed):
            quotations.remember(reading.content(mailbox.download(parent, _OPENING_BYTES)).text)
        later = [other.id for other in mailbox.thread(listed) if other.date > listed.date]
    own = quotations.trim(content.text) if parent else content.text
    text = excerpt(own, part=part)
    if later:
        text += f"\n[This thread has {len(later)} later message(s), which may change things. Read it with thread=true.]"
    elif listed.ancestors:
        text += "\n[Part of a thread: thread=true shows the messages that it answers and quotes.]"
    shown = display.Shown(listed, text, _attachments(content, save_in, files))
    return result(display.message(shown), sources=[display.source(listed)], files=files, private=True)


def read_thread(account: Account, id: str, save_in: Sandbox | None) -> tuple[str, Any]:
    quotations, files = Quotations(), list[str]()
    with open_mailbox(account) as mailbox:
        thread = mailbox.thread(mailbox.get(id))
        shown = [_in_thread(mailbox, listed, quotations, save_in, files) for listed in thread[-MAX_THREAD_MESSAGES:]]
    return result(display.thread(shown, len(thread)), sources=[display.source(thread[-1])], files=files, private=True)


def _in_thread(
    mailbox: Mailbox, listed: Listed, quotations: Quotations, save_in: Sandbox | None, files: list[str]
) -> display.Shown:
    is_partial = listed.size > _OPENING_BYTES and not save_in
    content = reading.content(mailbox.download(listed, _OPENING_BYTES if is_partial else 0))
    text = quotations.trim(content.text)
    quotations.remember(content.text)
    if is_partial:
        names = [attachment.name for attachment in content.attachments]
        return display.Shown(listed, text, [*names, "(large message: read it by its id for the full list)"])
    return display.Shown(listed, text, _attachments(content, save_in, files))


def _attachments(content: reading.Content, save_in: Sandbox | None, files: list[str]) -> list[str]:
    lines = []
    for attachment in content.attachments:
        line = display.attachment_line(attachment)
        if save_in:
            try:
                files.append(save_in.add(attachment.name, attachment.data, ATTACHMENTS_FOLDER))
                line += f", saved as {files[-1]}"
            except SidekickError as error:
                line += f", not saved: {error}"
        lines.append(line)
    return lines
