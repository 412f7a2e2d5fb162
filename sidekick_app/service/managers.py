"""Each system's way to keep a user's program running: its definition, and the commands that start and end it."""

import getpass
import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from platformdirs import user_config_path

from sidekick_app.service.record import record_path
from sidekick_core.errors import SidekickError

RESTART_SECONDS = 10
COMMAND_SECONDS = 90
DESCRIPTION = "Sidekick: standing errands, the phone and the page"


class Manager(ABC):
    name: str

    @property
    @abstractmethod
    def path(self) -> Path:
        """Where the definition is kept."""

    @abstractmethod
    def definition(self, command: Sequence[str], folder: str) -> bytes: ...

    @abstractmethod
    def start(self) -> None:
        """Now, and at each login."""

    @abstractmethod
    def end(self) -> None:
        """Now and for good. It does not mind if there is nothing to end."""

    def python(self) -> str:
        return sys.executable


class Systemd(Manager):
    name = "systemd"
    _UNIT = "sidekick.service"

    @property
    def path(self) -> Path:
        return user_config_path("systemd") / "user" / self._UNIT

    def definition(self, command: Sequence[str], folder: str) -> bytes:
        program, *arguments = (word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") for word in command)
        words = [program, *(argument.replace("$", "$$") for argument in arguments)]
        lines = [
            "[Unit]",
            f"Description={DESCRIPTION}",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            "ExecStart=" + " ".join(f'"{word}"' for word in words),
            # A last slash keeps a name that ends in a space or a backslash whole.
            f"WorkingDirectory={folder.replace('%', '%%')}" + ("/" if folder.endswith((" ", "\\")) else ""),
            "Restart=always",
            f"RestartSec={RESTART_SECONDS}",
            "KillMode=mixed",  # Sidekick closes its own browser first
            "TimeoutStopSec=30",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", self._UNIT)

    def end(self) -> None:
        _try("systemctl", "--user", "disable", "--now", self._UNIT)


class Launchd(Manager):
    name = "launchd"
    _LABEL = "local.sidekick"

    @property
    def path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._LABEL}.plist"

    @property
    def _domain(self) -> str:
        if sys.platform == "win32":
            raise SidekickError("Windows has no launchd.")
        return f"gui/{os.getuid()}"

    def definition(self, command: Sequence[str], folder: str) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._LABEL,
                "ProgramArguments": list(command),
                "WorkingDirectory": folder,
                "RunAtLoad": True,
                "KeepAlive": True,
                "ThrottleInterval": RESTART_SECONDS,
                "ExitTimeOut": 30,
                "ProcessType": "Interactive",  # any other is given so little of the processor that the page crawls
            }
        )

    def start(self) -> None:
        _run("launchctl", "bootstrap", self._domain, str(self.path))

    def end(self) -> None:
        _try("launchctl", "bootout", f"{self._domain}/{self._LABEL}")


class TaskScheduler(Manager):
    name = "Task Scheduler"

    @property
    def path(self) -> Path:
        return record_path().with_name("service-task.xml")

    @property
    def _task(self) -> str:
        return f"Sidekick ({getpass.getuser()})"  # all users' tasks share one list

    def python(self) -> str:
        windowless = Path(sys.executable).with_name("pythonw.exe")
        return str(windowless) if windowless.exists() else sys.executable

    def definition(self, command: Sequence[str], folder: str) -> bytes:
        user = escape("\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])))
        # RestartOnFailure covers only a failure to start. The trigger for each minute does nothing while it runs.
        return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{DESCRIPTION}</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>"{escape(command[0])}"</Command>
      <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>
      <WorkingDirectory>{escape(folder)}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
""".encode("utf-16")

    def start(self) -> None:
        _run("schtasks", "/Create", "/F", "/TN", self._task, "/XML", str(self.path))
        _run("schtasks", "/Run", "/TN", self._task)

    def end(self) -> None:
        _try("schtasks", "/End", "/TN", self._task)
        _try("schtasks", "/Delete", "/F", "/TN", self._task)


def this_systems_manager() -> Manager:
    return {"darwin": Launchd, "win32": TaskScheduler}.get(sys.platform, Systemd)()


def _run(*command: str) -> None:
    if fault := _try(*command):
        raise SidekickError(f"`{' '.join(command)}` failed: {fault}")


def _try(*command: str) -> str:
    """What went wrong, or nothing."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=COMMAND_SECONDS
        )
    except FileNotFoundError:
        return f"this computer has no {command[0]}."
    except subprocess.TimeoutExpired:
        return f"it did not finish in {COMMAND_SECONDS} seconds."
    return " ".join((done.stderr or done.stdout or f"exit code {done.returncode}").split()) if done.returncode else ""
