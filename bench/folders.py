"""CPU time for a granted folder of 50,000 files: python -m bench.folders"""

import asyncio
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from bench.errands.sorting import FORMATS
from sidekick_core.tools.files.listing import list_files
from sidekick_core.tools.python import python_ability
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.documents import use


def cpu_seconds():
    return sum(sum(each.cpu_times()[:4]) for each in (psutil.Process(), *psutil.Process().children(recursive=True)))


@contextmanager
def measured(what):
    before = cpu_seconds()
    yield
    print(f"{what}: {cpu_seconds() - before:.1f} s", flush=True)


def measure(top):
    documents = {ending: FORMATS[ending](["Minutes of a meeting"] * 20) for ending in ("pdf", "docx")}
    for number in range(50_000):
        (folder := top / f"year {number // 1000}").mkdir(parents=True, exist_ok=True)
        ending = {1: "pdf", 2: "docx"}.get(number % 1000, "txt")
        text = f"Gebühr {number}\n{'Some words on a line. ' * 90}".encode()
        (folder / f"{number}.{ending}").write_bytes(documents.get(ending, text))
    sandbox = Sandbox.current()
    for what, find in (("List", ""), ("By name", "*49999*"), ("By content", "gebühr 41234"), ("Again", "minutes")):
        with measured(what):
            print(" ", list_files(sandbox, str(top), find)[0].splitlines()[-1][:150])
    for years in (1, 4):
        files = f"[p for year in range({years}) for p in Path({top.as_posix()!r}, f'year {{year}}').iterdir()]"
        code = f"from pathlib import Path\nfor p in {files}: p.rename(p.parent / f'é{{p.name}}')"
        start = time.time()
        with measured(f"Rename {years},000 files to accented names"):
            renamed = asyncio.run(use(python_ability(sandbox), code=code)).artifact["files"]
        with measured("Undo all"):
            assert len(renamed) == years * 1000
            assert not sandbox.undo_all(sandbox.changes(set(renamed), start, time.time()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name in ("HOME", "SANDBOX", "FOLDERS"):
            os.environ[f"SIDEKICK_{name}"] = str(Path(scratch, name).resolve())
        measure(Path(os.environ["SIDEKICK_FOLDERS"]))
