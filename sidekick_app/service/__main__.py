"""What the system starts: the page, in the folder and with the settings of its record, and its output in a log."""

import io
import logging
import os
import runpy
import sys
from dataclasses import replace
from logging.handlers import RotatingFileHandler
from pathlib import Path

from sidekick_app.service.record import Record, alive_lock, free_port
from sidekick_core.privacy.vault import redact

LOG_BYTES = 2 * 2**20
OLD_LOGS = 3

log = logging.getLogger("sidekick_app.service")


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _IntoTheLog(io.TextIOBase):
    """A service has no terminal, and on Windows no streams at all."""

    encoding = "utf-8"
    _unfinished = ""

    def write(self, text: str) -> int:
        lines, _, self._unfinished = (self._unfinished + text).rpartition("\n")
        if lines.strip():
            log.info("%s", lines)
        return len(text)


def log_to(path: Path) -> None:
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    handler = RotatingFileHandler(
        path, maxBytes=LOG_BYTES, backupCount=OLD_LOGS, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(_Redacting("%(asctime)s %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.raiseExceptions = False  # a full disk would be reported to the streams below, and so to itself
    for ours in ("sidekick_app", "sidekick_core"):
        logging.getLogger(ours).setLevel(logging.INFO)
    sys.stdout = sys.stderr = _IntoTheLog()


def main(path: Path) -> None:
    record = Record.load(path)
    os.environ.update(record.environment)
    with alive_lock(path).acquire(timeout=30):
        log_to(Path(record.log))
        os.chdir(record.folder)
        # Errands must not stop just because something else has taken the page's port.
        if (port := free_port(record.port)) != record.port:
            replace(record, port=port).save(path)
        sys.argv[1:] = ["--port", str(port)]
        runpy.run_module("app", run_name="__main__")  # as `python app.py` would, but in this process


if __name__ == "__main__":
    main(Path(sys.argv[1]))
