"""The page's HTML comes from macros in its parts' templates, which escape every value."""

from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sidekick_app.page.approval.page_summary import page_summary
from sidekick_app.page.markdown import is_web_address
from sidekick_core.conversation.verdicts import ALL_MET, VERDICT_NAMES


def render(template: str, macro: str, *args: Any, **kwargs: Any) -> str:
    return str(getattr(_templates.get_template(f"{template}.html").module, macro)(*args, **kwargs)).strip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(1, round(seconds)), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.01 else f"${amount:.3f}" if amount >= 0.001 else "under $0.001"


def day(timestamp: float) -> str:
    moment = datetime.fromtimestamp(timestamp)
    return f"{moment.day} {moment:%b %Y}"


_templates = Environment(
    loader=FileSystemLoader(sorted({path.parent for path in Path(__file__).parent.rglob("*.html")})),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(counted=counted, duration=duration, dollars=dollars, day=day, page_summary=page_summary)
_templates.globals.update(ALL_MET=ALL_MET, VERDICT_NAMES=VERDICT_NAMES)
_templates.tests["web_address"] = is_web_address
