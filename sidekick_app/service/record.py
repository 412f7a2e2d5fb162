"""What the service remembers of where it was installed. Keys stay in `.env`."""

import json
import socket
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_config_path

from sidekick_core.atomic import write_private
from sidekick_core.errors import SidekickError

FIRST_PORT = 7860


@dataclass(frozen=True)
class Record:
    folder: str
    port: int
    log: str
    environment: dict[str, str]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/"

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_private(path, json.dumps(asdict(self), indent=2))  # a proxy's address may hold a password

    @classmethod
    def load(cls, path: Path) -> "Record":
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise SidekickError(f"{path} cannot be read. Run `sidekick service install` again.") from error


def record_path() -> Path:
    """One for each user, whichever folder or SIDEKICK_HOME a command is given in."""
    return user_config_path("sidekick", appauthor=False) / "service.json"


def alive_lock(path: Path) -> FileLock:
    """The service holds it, so it tells on every system whether that is running."""
    return FileLock(path.with_suffix(".lock"))


def is_alive(path: Path) -> bool:
    with suppress(Timeout), alive_lock(path).acquire(blocking=False):
        return False
    return True


def free_port(wanted: int) -> int:
    for port in range(wanted, min(wanted + 100, 65536)):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise SidekickError(f"No port from {wanted} on is free. Give another with --port.")


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=2):
        return True
    return False
