"""The process's open conversations, so that every tab and the scheduler share one Sidekick for each."""

import atexit
from collections import OrderedDict
from contextlib import suppress
from threading import Lock

from sidekick import Sidekick
from sidekick_core.conversation.journal import Journal
from sidekick_core.errands.shutdown import note_shutdown
from sidekick_core.settings import Settings

KEPT_IDLE = 12

_open: OrderedDict[tuple[str, str], Sidekick] = OrderedDict()
_lock = Lock()


def sidekick_for(conversation_id: str | None = None) -> Sidekick:
    """The Sidekick of a conversation, or of a new one. This starts nothing and stores nothing."""
    home = str(Settings.current().home)
    with _lock:
        sidekick = _open.get((home, conversation_id or "")) or Sidekick(conversation_id)
        _open[home, sidekick.conversation_id] = sidekick
        _open.move_to_end((home, sidekick.conversation_id))
        for key in list(_open)[:-KEPT_IDLE]:
            if not _open[key].in_use:
                _open.pop(key).cleanup()
        return sidekick


@atexit.register  # later than sidekick.py's own, so it runs before that stops them
def _note_what_is_cut_off() -> None:
    for sidekick in list(_open.values()):
        if sidekick.in_use:
            with suppress(Exception):
                note_shutdown(Journal(sidekick.conversation_id))
