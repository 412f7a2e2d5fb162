import re
import subprocess
import sys
from importlib import import_module

import pytest

from tests.support import ROOT

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    f"{path.name}-{number}": code
    for path, text in PAGES.items()
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE), 1)
}


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_an_example_runs_as_written(model, name):
    command = [sys.executable, "-X", "utf8", "-c", EXAMPLES[name]]  # on Windows a pipe, unlike a console, is not UTF-8
    ran = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    assert ran.returncode == 0, ran.stderr.decode(errors="replace")
    assert b"notice:" not in ran.stdout


def test_links_between_pages_lead_somewhere():
    links = [(path, link) for path, text in PAGES.items() for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    assert links and [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []


def test_every_setting_is_documented():
    sources = [*ROOT.glob("*.py"), *ROOT.glob("sidekick_*/**/*.py")]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    documented = set(re.findall(r"SIDEKICK_[A-Z_]+", PAGES[ROOT / "docs" / "settings.md"]))
    assert set(re.findall(r'\(\s*"(SIDEKICK_[A-Z_]+)"', code)) <= documented
    assert documented <= set(re.findall(r'"(SIDEKICK_[A-Z_]+)"', code))


def test_every_public_name_can_be_imported():
    table = PAGES[ROOT / "docs" / "python.md"].partition("## What is public")[2]
    rows = [[re.findall(r"`([\w.]+)`", cell) for cell in row.split("|")[1:3]] for row in re.findall(r"\| `.*", table)]
    assert len(rows) >= 10
    for paths, names in rows:
        modules = [import_module(path) for path in paths]
        assert [name for name in names if name != "view" and not any(hasattr(one, name) for one in modules)] == []
