"""What to tell the worker of a page: a part of its text, or only what changed since it was last told."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sidekick_core.documents.passages import excerpt
from sidekick_core.text import shorten

PART_LENGTH = 22_000
NOTES_LENGTH = 5_000  # with a part and the header, a result stays under 30,000 characters
_MOST_LINKS = 2_000
_ROW_END = re.compile(r'(?<=[| ])((?:button|link) "[^"]*") \[ref=(e\d+)\]$')
_FEW_ROWS = 5


@dataclass
class Reading:
    """One look at the page. See `look` in companion.cjs for `state`."""

    state: dict[str, Any]
    lines: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    refs: list[str] = field(default_factory=list)


@dataclass
class Told:
    """What the worker has been told so far."""

    last: Reading | None = None
    links: set[str] = field(default_factory=set)

    def next(self, reading: Reading, *, whole: bool, find: str, part: int) -> tuple[str, list[str]]:
        """The text to give for a reading, and those of its links that are new."""
        if reading.state["dialog"]:
            return "", []
        text = None
        if self.last and not whole and all(self.last.state[key] == reading.state[key] for key in ("tab", "loaded_at")):
            text = _describe_change(self.last.lines, reading.lines)
        if text is None or len(text) > PART_LENGTH:
            text = excerpt("\n".join(reading.lines), find=find, part=part, limit=PART_LENGTH, tool="browser_snapshot")
            text = text or "The page shows no text."
        links = [link for link in dict.fromkeys(reading.links) if link not in self.links][:_MOST_LINKS]
        self.last = reading
        self.links.update(links)
        return _without_repeats(text), links


def _without_repeats(text: str) -> str:
    """A control that ends row after row is named once, and each row keeps its ref."""
    lines: list[str] = []
    for control, group in itertools.groupby(text.split("\n"), lambda line: (end := _ROW_END.search(line)) and end[1]):
        rows = list(group)
        if control and len(rows) > _FEW_ROWS:
            lines.append(f"[each of the next {len(rows)} rows ends in the ref of its {control}]")
            rows = [_ROW_END.sub(r"[\2]", row) for row in rows]
        lines += rows
    return "\n".join(lines)


def _describe_change(before: list[str], after: list[str]) -> str | None:
    """What changed, or None where the page itself is the better answer."""
    gone, new = _only_in(before, after), _only_in(after, before)
    kept = [line for index, line in enumerate(before) if index not in gone]
    if not kept or kept != [line for index, line in enumerate(after) if index not in new]:
        return None
    if not gone and not new:
        return "The page did not change."
    # A line with the same controls is that line in a new state, so its old state need not be told.
    changed = ({_refs_in(before[index]) for index in gone} & {_refs_in(after[index]) for index in new}) - {()}
    report = ["The page is as before, except:"]
    report += [f"Gone: {_in_brief(before[index])}" for index in sorted(gone) if _refs_in(before[index]) not in changed]
    for index in sorted(new):
        if index and index - 1 not in new and not gone:
            report.append(f"After: {_in_brief(after[index - 1])}")
        report.append(f"{'Now' if _refs_in(after[index]) in changed else 'New'}: {after[index]}")
    text = "\n".join(report)
    return text if len(text) < sum(len(line) + 1 for line in after) else None


def _refs_in(line: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\[ref=(e\d+)\]", line))


def _only_in(lines: list[str], others: list[str]) -> set[int]:
    unmatched, found = Counter(others), set()
    for index, line in enumerate(lines):
        unmatched[line] -= 1
        if unmatched[line] < 0:
            found.add(index)
    return found


def _in_brief(line: str) -> str:
    return shorten(re.sub(r" \[ref=e\d+\]", "", line), 100)
