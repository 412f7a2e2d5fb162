"""The words that models are given: Markdown files, in a `prompts/` folder beside the code that uses them."""

from functools import cache
from pathlib import Path


@cache
def prompt(name: str) -> str:
    (path,) = Path(__file__).parent.glob(f"**/prompts/{name}.md")
    return path.read_text(encoding="utf-8").strip()
