"""`sidekick backup` and `sidekick restore`."""

import time
from pathlib import Path
from typing import Any

from sidekick_app.terminal import tell
from sidekick_core.conversation.events import Noticed, Stopped
from sidekick_core.conversation.journal import Journal, is_running
from sidekick_core.conversation.open_steps import finish_unknown
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.storage.backup import move_files, replace_rows, unpacked, write_backup
from sidekick_core.storage.database import FILE_NAME, Database, database, stored_version
from sidekick_core.storage.faults import Damaged
from sidekick_core.workspace.sandbox import size_in_words

_RESTORED = "This was restored from a backup, which knows nothing of what was done after it was made."


def add_commands(commands: Any) -> None:
    """Each sets `handle`, a function of the parsed arguments that gives the exit code."""
    saving = commands.add_parser("backup", help="save conversations, errands, memory and logins in one file")
    saving.add_argument("file", nargs="?", default=".", metavar="FILE", help="a new file, or a folder to put one in")
    saving.set_defaults(handle=lambda given: backup(Path(given.file)))
    restoring = commands.add_parser("restore", help="go back to a backup, first saving what is here now")
    restoring.add_argument("file", metavar="FILE", help="a file that `sidekick backup` wrote")
    restoring.set_defaults(handle=lambda given: restore(Path(given.file)))


def backup(to: Path) -> int:
    settings, to = Settings.current(), to.expanduser().absolute()
    to = _unused(to, "sidekick-backup", ".zip") if to.is_dir() else to
    write_backup(settings.home, to)
    print(to)
    tell(f"Saved {size_in_words(to.stat().st_size)}. It holds your conversations and logins, so keep it private.")
    tell(f"Your .env and your files in {settings.sandbox} are not in it.")
    return 0


def restore(saved: Path) -> int:
    home = Settings.current().home
    with unpacked(saved.expanduser(), home) as folder:
        (home / "backups").mkdir(exist_ok=True)
        kept = _keep_what_is_here(home)
        live = database()
        with live.transaction():
            if any(is_running(live, conversation) for conversation in _unfinished(live)):
                if kept:
                    kept.unlink()
                raise SidekickError("A task is running. Let it finish or stop it, then restore. Nothing was changed.")
            lengths = dict(map(tuple, live.query("SELECT conversation, count(*) FROM events GROUP BY conversation")))
            replace_rows(live, folder)
            _prevent_repeats(live, lengths)
        move_files(folder, home)
    tell(f"Restored {saved}." + (f" What was here before is in {kept}." if kept else ""))
    tell("Scheduled errands and rules wait until you resume or confirm them in Settings.")
    return 0


def _keep_what_is_here(home: Path) -> Path | None:
    try:
        if not stored_version(home / FILE_NAME):
            return None
    except Damaged:
        (aside := _unused(home / "backups", "damaged", "")).mkdir()
        for path in home.glob(f"{FILE_NAME}*"):
            path.replace(aside / path.name)
        tell(f"The damaged database was moved to {aside}. If Sidekick is open, close it and start it again.")
        Database(home).close()  # an empty one, so that the other files are kept as usual
    write_backup(home, kept := _unused(home / "backups", "before-restore", ".zip"))
    return kept


def _unfinished(live: Database) -> list[str]:
    return [row["id"] for row in live.query("SELECT id FROM conversations WHERE state IN ('working', 'paused')")]


def _prevent_repeats(live: Database, lengths_before: dict[str, int]) -> None:
    """What was still to come when the backup was made may have been done since."""
    from sidekick_app.server.scheduler import RETRY_SECONDS

    for journal in map(Journal, _unfinished(live)):
        view = journal.view
        went_on = lengths_before.get(journal.conversation, 0) > view.cursor
        journal.add(Noticed(text=f"{_RESTORED} Check before you let it go on."))
        if went_on or not view.pending:
            for step in [step for step in view.turn.steps if step.outcome is None]:
                finish_unknown(journal, step, _RESTORED)
            journal.add(Stopped())
    live.query("UPDATE errand_runs SET retries = ?, begun = 1 WHERE status != 'met'", (len(RETRY_SECONDS),))
    live.query("UPDATE phone_reports SET following = 0")
    live.query("UPDATE notices SET due = NULL")
    live.query("UPDATE rules SET held = 1")
    live.query(
        "UPDATE errands SET paused = ? WHERE due IS NOT NULL AND paused = ''",
        (f"{_RESTORED} Resume it if it still stands.",),
    )


def _unused(folder: Path, name: str, suffix: str) -> Path:
    stem, number = f"{name}-{time.strftime('%Y-%m-%d-%H%M%S')}", 1
    path = folder / f"{stem}{suffix}"
    while path.exists():
        path = folder / f"{stem}-{(number := number + 1)}{suffix}"
    return path
