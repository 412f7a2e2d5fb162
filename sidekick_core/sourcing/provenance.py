"""What the conversation really saw, as opposed to what the worker wrote and then had echoed back."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl

from sidekick_core.conversation.events import Decided, Steered, TaskStarted
from sidekick_core.conversation.view import Step, Task, View
from sidekick_core.net.links import Link, Pages
from sidekick_core.net.links_in_text import citations_in, links_in
from sidekick_core.sourcing.money import amounts_in, numbers_in, prices_in

_MOST_ECHOES = 50
_CONSTANTS = {Decimal(number) for number in (*range(32), 50, 52, 60, 100, 365, 1000)}


def text_of(value: Any) -> str:
    if isinstance(value, dict | list):
        return "\n".join(map(text_of, value.values() if isinstance(value, dict) else value))
    return str(value)


def _links(text: str) -> set[Link]:
    """With the target that a redirect holds."""
    links = set(links_in(text))
    return links | {Link.parse(value) for link in links for _, value in link.parameters if value.startswith("http")}


def user_words(view: View) -> list[str]:
    """Requests, criteria, background, answers, steering and the reasons given with decisions."""
    words = [text for task in view.tasks for text in task.user_words]
    for event in view.events:
        if isinstance(event, TaskStarted):
            words += [event.criteria, event.background]
        elif isinstance(event, Steered):
            words.append(event.criteria)
        elif isinstance(event, Decided):
            words.append(event.message)
    return [text for text in words if text]


def computes(step: Step) -> bool:
    return step.tool == "run_python"


def unused_addresses(view: View) -> list[str]:
    """Those in the task's request whose site no step has had anything to do with."""
    used = "\n".join(text_of(step.final_args) for step in view.steps.values() if step.tool != "web_search").casefold()
    given = (readings[0] for readings in citations_in(view.task.started.request))
    return [address for address in given if Link.parse(address).host.removeprefix("www.") not in used]


def consults(step: Step) -> bool:
    """It turns to a source, unlike a listing or code that reads no file."""
    return bool(step.facts.sources) or (step.reads and step.tool not in ("run_python", "list_files"))


@dataclass
class _Words:
    numbers: set[Decimal] = field(default_factory=set)
    links: set[Link] = field(default_factory=set)

    @classmethod
    def of(cls, text: str) -> "_Words":
        return cls(numbers_in(text), _links(text))

    def less(self, other: "_Words") -> "_Words":
        return _Words(self.numbers - other.numbers, self.links - other.links)


class Provenance:
    """Built in one pass over the conversation's steps."""

    def __init__(self, view: View) -> None:
        self.amounts: set[Decimal] = {Decimal(0)}
        self.figures: set[Decimal] = set()  # every number that was read or given, money or not
        self.price_lists: list[list[Decimal]] = []  # each source's, in its order
        self.price_headers: set[str] = set()  # of the columns in which a source has money
        self.guesswork: set[Decimal] = set()  # computed, but from nothing that was read or given
        self.links = Pages()
        self.saw_image = False
        self._written = _Words()  # what the worker put into files
        self.own_files: set[str] = set()
        self._typed: list[str] = []
        self._consulted: set[str] = set()
        self._learn(_Words.of("\n".join(user_words(view))), _Words())
        steps = [*view.steps.values()]  # a copy, since the engine may add steps meanwhile
        # The literals of each piece of code that read something.
        readers = {step.parent for step in steps if step.parent and consults(step)}
        readers |= {step.id for step in steps if computes(step) and step.facts.sources}
        self._literals = {step.id: _Words.of(text_of(step.args)) for step in steps if step.id in readers}
        for step in steps:
            self._take_in(step)

    def has_read_sources(self, task: Task) -> bool:
        """Or tried to: a price given after a page failed to load is no better founded."""
        return any(step.id in self._consulted for step in task.steps)

    def has_seen(self, readings: list[str]) -> bool:
        return any(Link.parse(reading) in self.links for reading in readings)

    def take_in_file(self, text: str) -> None:
        """What a written file holds beyond the worker's own words was computed, or was there before."""
        self._learn(_Words.of(text), self._written)

    def _take_in(self, step: Step) -> None:
        own = _Words.of(text_of(step.args))
        if step.decided and step.decided.args is not None:
            self._learn(_Words.of(text_of(step.decided.args)), own)
        if step.parent in self._literals and step.acts:  # what code sends was computed from what it read
            self._learn(own, self._literals[step.parent])
        places = [source.location for source in step.facts.sources]
        outside = [place for place in places if place not in self.own_files]
        reads_back = len(outside) < len(places)
        if outside or (consults(step) and not places):
            self._consulted.add(step.id)
        if step.outcome == "done":
            self.saw_image |= step.facts.saw_image and not reads_back
            if not step.reads:
                self.links.update(_links(step.result) - own.links)
            elif computes(step):
                has_input = bool(outside) or (step.id in self._literals and not places)
                if has_input:  # the 2 of round(x, 2) must not disown a price of 2.00 in the user's table
                    own.numbers -= _CONSTANTS
                self._take_in_computation(step, own, has_input, reads_back)
            elif not reads_back and (places or step.tool.startswith(("web_search", "search_archive", "browser_"))):
                self._take_in_source(step)
            else:
                self._read(step.result, _links(step.result), own, self._written)
        if step.facts.files and (computes(step) or not step.reads):  # not a download or an attachment
            self.own_files.update(step.facts.files)
            self._written.numbers |= own.numbers
            self._written.links |= own.links
        elif step.acts and not computes(step):
            self._typed += self._unfounded_lines(step)

    def _take_in_computation(self, step: Step, own: _Words, has_input: bool, reads_back: bool) -> None:
        printed = _Words.of(step.result).less(self._written if reads_back else _Words())
        if not has_input and not (own.numbers - _CONSTANTS) & self.amounts:
            self.guesswork |= printed.numbers - own.numbers
            printed.numbers = set()
        self._learn(printed, own)

    def _take_in_source(self, step: Step) -> None:
        text = step.result
        # `find` is repeated only in a note on the search, while the passages that match it are real.
        if find := step.args.get("find"):
            text = text.replace(f"“{find}”", "")
        for echo in {*self._typed[-_MOST_ECHOES:], *self._unfounded_lines(step)[:_MOST_ECHOES]}:
            text = re.sub(rf"(?<![\w$€£.,]){re.escape(echo)}(?![\w/]|[.,]\d)", "", text, flags=re.IGNORECASE)
        addresses = [str(step.args.get("url", "")), *(source.location for source in step.facts.sources)]
        visited = {Link.parse(address) for address in addresses if address}
        links = visited | _links("\n".join([text, *step.facts.links]))
        is_error = any(source.is_error for source in step.facts.sources)
        self._read(text, links, _Words(links=visited if is_error else set()), _Words())

    def _read(self, text: str, links: set[Link], own: _Words, written: _Words) -> None:
        self._learn(_Words({*prices_in(text)}, links).less(written), own)
        self.figures |= numbers_in(text) - own.numbers - written.numbers
        prices = prices_in(text, likeliest=True)
        self.price_lists.append([each for each in prices if each not in own.numbers and each not in written.numbers])
        self.price_headers |= {amount.header.casefold() for amount in amounts_in(text) if amount.header}

    def _unfounded_lines(self, step: Step) -> list[str]:
        """What the worker sent out with a figure or a link that it had not seen, and that a site may repeat."""
        sent = [text_of(value) for name, value in step.args.items() if name not in ("find", "url", "part", "path")]
        sent += [value for _, value in parse_qsl(str(step.args.get("url", "")).partition("?")[2])]
        return [
            line.strip()
            for line in "\n".join(sent).splitlines()
            if {*prices_in(line)} - self.amounts or not all(map(self.has_seen, citations_in(line)))
        ]

    def _learn(self, seen: _Words, own: _Words) -> None:
        self.amounts |= seen.numbers - own.numbers
        self.links.update(seen.links - own.links)
