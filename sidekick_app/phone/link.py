"""Keeps the phone connected: one loop listens and one reports, in one process at a time, and neither gives up."""

import logging
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from sidekick_app.phone import pairing, store
from sidekick_app.phone.listening import HELP, handle_message, handle_tap
from sidekick_app.phone.reporting import Reporter
from sidekick_app.phone.telegram import Arrival, Refused, Telegram, Unavailable
from sidekick_app.server.loops import keep_running
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings, save_settings
from sidekick_core.storage.database import database
from sidekick_core.storage.faults import StorageError

IDLE_SECONDS = 1.0
LONGEST_WAIT = 60

log = logging.getLogger(__name__)


def current_channel() -> Telegram:
    return Telegram(Settings.current())


def start_phone() -> None:
    link = Link()
    keep_running("listener", link.listen)
    keep_running("reporter", link.report)


def trouble() -> str:
    """Why the phone cannot be reached just now, or nothing."""
    return str(store.recall("trouble listening") or store.recall("trouble reporting") or "")


class Link:
    """`listen` and `report` each do one round, and return the seconds until the next."""

    def __init__(self) -> None:
        self._lock = FileLock(database().home / "phone.lock", thread_local=False)
        self._reporter = Reporter()
        self._waits = {"listening": 0.0, "reporting": 0.0}

    def listen(self) -> float:
        channel = current_channel()
        if not (channel.account and (channel.owner or pairing.live_code()) and self._is_ours()):
            return IDLE_SECONDS
        return self._patiently("listening", lambda: _listen(channel)) or IDLE_SECONDS / 10

    def report(self) -> float:
        channel = current_channel()
        if not (channel.account and channel.owner and self._is_ours()):
            return IDLE_SECONDS
        store.belong_to(channel.account, channel.owner)
        return self._patiently("reporting", lambda: self._reporter.report(channel)) or IDLE_SECONDS / 2

    def _is_ours(self) -> bool:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def _patiently(self, name: str, work: Callable[[], None]) -> float:
        try:
            work()
        except Unavailable as error:
            if not self._waits[name]:
                log.warning("The phone cannot be reached, and will be tried again: %s", error)
            store.keep(f"trouble {name}", str(error))
            self._waits[name] = min(2 * self._waits[name] or IDLE_SECONDS, LONGEST_WAIT)
            return max(self._waits[name], error.wait)
        store.keep(f"trouble {name}", "")
        self._waits[name] = 0
        return 0


def _listen(polled: Telegram) -> None:
    arrivals = polled.receive()
    for arrival in arrivals:
        # The phone may have been paired or disconnected during the wait.
        if (channel := current_channel()).account != polled.account:
            return
        store.belong_to(channel.account, channel.owner)
        if not arrival.sender or store.is_handled(arrival.id):
            continue
        if not channel.owner:
            _pair_if_right(arrival, channel)
        elif arrival.sender == channel.owner:
            _hear(arrival, channel)
    if arrivals:
        polled.confirm(arrivals)


def _pair_if_right(arrival: Arrival, channel: Telegram) -> None:
    store.mark_handled(arrival.id)  # what was said before pairing must not be heard after it
    if pairing.is_the_code(arrival.text):
        save_settings({"TELEGRAM_CHAT_ID": arrival.sender})
        pairing.withdraw_code()
        _reply(current_channel(), f"This chat is now paired with your Sidekick.\n\n{HELP}")


def _hear(arrival: Arrival, channel: Telegram) -> None:
    """An outage or a full disk leaves it unhandled, so that it comes again."""
    try:
        reply = handle_tap(arrival, channel) if arrival.tapped else handle_message(arrival, channel)
    except (Unavailable, StorageError):
        raise
    except SidekickError as refusal:
        reply = str(refusal) if arrival.tapped else f"I did not take that. {refusal}"
    except Exception:
        log.exception("A message from the phone could not be handled")
        reply = "Something unexpected went wrong with that. Sidekick's log says more."
    if arrival.tapped:
        with suppress(Refused, Unavailable):  # the card itself will show what became of it
            channel.acknowledge(arrival, reply)
    else:
        _reply(channel, reply)
    store.mark_handled(arrival.id)


def _reply(channel: Telegram, text: str) -> None:
    with suppress(Refused):
        for piece in channel.split(text):
            channel.send(piece)
