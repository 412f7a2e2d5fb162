"""Sidekick's commands as real processes."""

import os
import re
import socket
import subprocess
import sys
import threading
import time

SIDEKICK = [sys.executable, "-c", "import sys, sidekick_app.cli as cli; sys.exit(cli.main())"]
DEADLINE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Command:
    """A running command. With `terminal` it reads and writes a pseudo-terminal, and otherwise pipes."""

    def __init__(self, *arguments, terminal=False):
        self.output, self._read_to = "", 0
        if terminal:
            self._screen, its_end = os.openpty()
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
        else:
            self._screen, its_end = os.pipe()
            streams = {"stdin": subprocess.DEVNULL, "stdout": its_end, "stderr": its_end}
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.process = subprocess.Popen(arguments, env=environment, **streams)
        os.close(its_end)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        received = b""
        try:
            while data := os.read(self._screen, 65536):
                received += data
                self.output = received.decode(errors="replace")
        except OSError:  # how Linux says that a terminal has closed
            pass

    def expect(self, pattern):
        """Wait for a match after the last one."""
        deadline = time.monotonic() + DEADLINE
        while True:
            is_over = not self._reader.is_alive() or time.monotonic() > deadline
            if found := re.compile(pattern).search(self.output, self._read_to):
                self._read_to = found.end()
                return found
            assert not is_over, f"{pattern!r} never came:\n{self.output}"
            time.sleep(0.02)

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def exit_code(self):
        code = self.process.wait(DEADLINE)
        self._reader.join(DEADLINE)
        assert "Traceback" not in self.output, self.output
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            os.close(self._screen)
