"""The words that models are given: Markdown files, in a `prompts/` folder beside the code that uses them."""

from functools import cache
from pathlib import Path

_FILES = list(Path(__file__).parent.glob("**/prompts/*.md"))


@cache
def prompt(name: str) -> str:
    (path,) = (path for path in _FILES if path.stem == name)
    return path.read_text(encoding="utf-8").strip()
