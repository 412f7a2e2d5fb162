"""Search results, messages and threads as compact text for the model."""

from dataclasses import dataclass

from sidekick_core.conversation.events import Source
from sidekick_core.mail.mailbox import Listed
from sidekick_core.mail.parsing import reading
from sidekick_core.text import shorten
from sidekick_core.workspace.sandbox import size_in_words

THREAD_BUDGET = 16_000  # characters
_NEWEST_SHARE = 4_000
_PEOPLE_SHOWN = 25


@dataclass(frozen=True)
class Shown:
    listed: Listed
    text: str
    attachments: list[str]


def _place(listed: Listed) -> str:
    marks = [mark for mark, is_set in (("unread", listed.unread), ("flagged", listed.flagged)) if is_set]
    return ", ".join([listed.folder, *marks])


def _date(listed: Listed) -> str:
    return f"{listed.date:%a %Y-%m-%d %H:%M %z}"


def _subject(listed: Listed) -> str:
    return shorten(reading.subject(listed.headers), 300) or "(no subject)"


def _people(listed: Listed, header: str, most: int = _PEOPLE_SHOWN) -> str:
    people = [shorten(person, 200) for person in reading.people(listed.headers, header)]
    return ", ".join(people[:most]) + (f" and {len(people) - most} more" if len(people) > most else "")


def headline(listed: Listed) -> str:
    return f"{_people(listed, 'From', 1)}: {_subject(listed)}"


def source(listed: Listed) -> Source:
    title = f"Mail from {headline(listed)}"
    return Source(location=f"mail:{listed.id}", title=title, published=listed.date.date().isoformat())


def attachment_line(attachment: reading.Attachment) -> str:
    return f"{shorten(attachment.name, 200)} ({size_in_words(len(attachment.data))})"


def listing(page: list[Listed], start: int, total: int, next_page: int) -> str:
    if not total:
        return "No message matches. Every word must occur, so try fewer, or add in:anywhere for junk, trash and drafts."
    if not page:
        return f"There is no such page: {total:,} messages match."
    end = start + len(page)
    rows = [
        f"{listed.id} | {_date(listed)} | {_place(listed)} | "
        f"{_people(listed, 'From', 1)} to {_people(listed, 'To', 1) or 'nobody named'} | {_subject(listed)}"
        for listed in page
    ]
    more = f" More: page={next_page}." if end < total else ""
    return "\n".join([f"{start + 1}-{end} of {total:,}, newest first. The first field is the id.{more}", *rows])


def _fields(listed: Listed) -> dict[str, str]:
    return {name: _people(listed, name) for name in ("Reply-To", "To", "Cc")} | {"Subject": _subject(listed)}


def _heading(shown: Shown, before: Shown | None) -> str:
    """In a thread, only what says something new."""
    fields = {name: value for name, value in _fields(shown.listed).items() if value}
    if before:
        if _circle(shown.listed) == _circle(before.listed):
            fields = {name: value for name, value in fields.items() if name not in ("To", "Cc")}
        if reading.topic(shown.listed.headers) == reading.topic(before.listed.headers):
            del fields["Subject"]
    if shown.attachments:
        fields["Attachments"] = "; ".join(shown.attachments[:50]) + ("; …" if len(shown.attachments) > 50 else "")
    first = f"=== {shown.listed.id} | {_date(shown.listed)} | From: {_people(shown.listed, 'From')}"
    return "\n".join([first, *(f"{name}: {value}" for name, value in fields.items())])


def _circle(listed: Listed) -> set[str]:
    return set(map(str.lower, reading.addresses(listed.headers, "From", "To", "Cc")))


def message(shown: Shown) -> str:
    return f"{_heading(shown, None)}\n\n{shown.text or '(no text)'}"


def thread(messages: list[Shown], total: int) -> str:
    """Within the budget: the longest messages are cut first, and the newest keeps most."""
    headings = [_heading(shown, before) for shown, before in zip(messages, [None, *messages], strict=False)]
    while len(messages) > 1 and sum(map(len, headings)) > THREAD_BUDGET * 0.6:
        messages, headings = messages[1:], [_heading(messages[1], None), *headings[2:]]
    room = THREAD_BUDGET - 300 - sum(len(heading) + 3 for heading in headings)
    lengths = [len(shown.text) for shown in messages]
    newest = min(lengths[-1], _NEWEST_SHARE)
    share = _fair_share([*lengths[:-1], lengths[-1] - newest], room - newest)
    limits = [share] * (len(messages) - 1) + [newest + share]
    opening = f"Thread of {total}, oldest first, without repeated quotations."
    if total > len(messages):
        opening += f" The oldest {total - len(messages)} are left out: find them with search_archive."
    if any(length > limit for length, limit in zip(lengths, limits, strict=True)):
        opening += " A message that ends in … was cut: read it by its id."
    bodies = [shorten(shown.text, limit) for shown, limit in zip(messages, limits, strict=True)]
    return "\n".join([opening, *(f"{heading}\n{body}" for heading, body in zip(headings, bodies, strict=True))])


def _fair_share(lengths: list[int], room: int) -> int:
    """The greatest length to which all can be cut to fit the room."""
    for taken, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - taken)):
            return max(share, 0)
        room -= length
    return max(lengths)
