"""`sidekick service install`, `status` and `remove`."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sidekick_app.service.managers import Manager, this_systems_manager
from sidekick_app.service.record import FIRST_PORT, Record, free_port, is_alive, is_listening, record_path
from sidekick_app.terminal import harmless, tell
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings, saved_settings
from sidekick_core.storage.database import database

ENDING_SECONDS = 35
# Where its data is, and its clock, and how it finds programs and networks. A login gives a service little of this.
_CARRIED = {"SIDEKICK_HOME", "SIDEKICK_SANDBOX", "SIDEKICK_BROWSER", "PATH", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"}
_CARRIED |= {"TZ", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
_SETTING = re.compile(r"(?:SIDEKICK|OPENAI|ANTHROPIC|OLLAMA|SERPER|PUSHOVER|TELEGRAM)_\w+|GOOGLE_API_KEY")


def add_commands(commands: Any) -> None:
    service = commands.add_parser("service", help="keep Sidekick running from login")
    actions = service.add_subparsers(dest="action", required=True)
    installing = actions.add_parser("install", help="run it from this folder, now and at each login")
    installing.add_argument(
        "--port", type=int, metavar="N", help=f"the page's; default: the first free from {FIRST_PORT}"
    )
    installing.set_defaults(handle=lambda given: install(given.port))
    actions.add_parser("status", help="say whether it runs, and where its page is").set_defaults(
        handle=lambda _: status()
    )
    actions.add_parser("remove", help="end it; your data stays").set_defaults(handle=lambda _: remove())


def install(port: int | None = None) -> int:
    settings, manager, path = Settings.current(), this_systems_manager(), record_path()
    # -P keeps a stray app.py in the user's folder from standing in for Sidekick's.
    command, folder = [manager.python(), "-P", "-m", "sidekick_app.service", str(path)], str(Path.cwd())
    if not all(word.isprintable() for word in command):
        raise SidekickError("A service cannot run a program or a home with a line break or the like in its path.")
    if port is not None and not 0 < port < 65536:
        raise SidekickError(f"A port is from 1 to 65535, not {port}.")
    home = database().home  # a damaged one is refused here, and not every ten seconds in a log
    wanted = port or settings.count("GRADIO_SERVER_PORT", _earlier_port(path))
    if manager.path.exists():
        _end(manager)
    environment = {name: value for name, value in os.environ.items() if name.upper() in _CARRIED}
    environment["SIDEKICK_HOME"] = str(home)
    record = Record(folder, free_port(wanted), str(home / "logs" / "service.log"), environment)
    record.save(path)
    manager.path.parent.mkdir(parents=True, exist_ok=True)
    # A definition cannot hold every name, and the service goes to its record's folder by itself.
    manager.path.write_bytes(manager.definition(command, folder if folder.isprintable() else Path.cwd().anchor))
    try:
        manager.start()
    except SidekickError as error:
        advice = "Have your system run `sidekick-app` in this folder instead. `sidekick service remove` tidies up."
        raise SidekickError(f"{manager.path} was written, but {error}\n{advice}") from None
    print(f"Sidekick is starting, and will start at each login, through {manager.name}.")
    _show(record, manager)
    if record.port != wanted:
        tell(f"Port {wanted} is in use. If that is Sidekick in a terminal, you can end that one now.")
    if unsaved := _only_in_this_shell():
        tell(f"The service cannot see this shell's {', '.join(unsaved)}. Put what it needs in {Path(folder, '.env')}.")
    return 0


def status() -> int:
    manager, path = this_systems_manager(), record_path()
    if not manager.path.exists():
        print("Not installed. `sidekick service install` keeps Sidekick running from login.")
        return 1
    record, alive = Record.load(path), is_alive(path)
    if alive:
        print("Running." if is_listening(record.port) else "Starting.")
    elif not Path(record.folder).is_dir():
        print("Installed, but its folder is gone. Run `sidekick service install` in the folder that it should use.")
    else:
        print("Installed, but not running. Its log may say why, and `sidekick service install` starts it again.")
    _show(record, manager)
    return 0 if alive else 1


def remove() -> int:
    manager = this_systems_manager()
    if not manager.path.exists():
        print("The service is not installed.")
        return 0
    _end(manager)
    manager.path.unlink()
    record_path().unlink(missing_ok=True)
    print("Removed. Your conversations, errands and files stay. Schedules now run only while `sidekick-app` does.")
    return 0


def _end(manager: Manager) -> None:
    manager.end()
    deadline = time.monotonic() + ENDING_SECONDS
    while is_alive(record_path()):
        if time.monotonic() > deadline:
            raise SidekickError(f"The service is still running, although {manager.name} was told to end it. Try again.")
        time.sleep(0.2)


def _earlier_port(path: Path) -> int:
    with suppress(SidekickError):
        return Record.load(path).port
    return FIRST_PORT


def _only_in_this_shell() -> list[str]:
    saved = saved_settings()
    names = (name for name in os.environ if _SETTING.fullmatch(name.upper()) and name not in _CARRIED)
    return sorted(name for name in names if os.environ[name].strip() not in ("", saved.get(name)))


def _show(record: Record, manager: Manager) -> None:
    places = {"Page": record.url, "Folder": record.folder, "Log": record.log, "Definition": manager.path}
    for label, place in places.items():
        print(harmless(f"{label + ':':<12}{place}"))
