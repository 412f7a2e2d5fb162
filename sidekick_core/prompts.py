"""The words that models are given: Markdown files, in a `prompts/` folder beside the code that uses them."""

from functools import cache
from pathlib import Path

_FILES = {path.stem: path for path in Path(__file__).parent.glob("**/prompts/*.md")}


@cache
def prompt(name: str) -> str:
    return _FILES[name].read_text(encoding="utf-8").strip()
