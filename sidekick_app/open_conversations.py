"""The process's open conversations, so that every tab and the scheduler share one Sidekick for each."""

from collections import OrderedDict
from threading import Lock

from sidekick import Sidekick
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
