import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit.")
def test_a_macs_256_open_files_are_not_the_limit():
    program = """
import resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
from sidekick_core import engine
engine.loop()
print(len([socket.socket() for _ in range(900)]))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT) == b"900\n"
