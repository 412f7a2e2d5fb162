"""How code in the interpreter reaches tools: `each`, a function for each tool, and the way to the engine's loop."""

import asyncio
import keyword
import re
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from sidekick_core.errors import SidekickError
from sidekick_core.tools.python_sandbox import RunSandbox

Trail = list[tuple[int, int]]

# The interpreter cannot call out from inside list() or sorted(), so a loop only leaves a trail for the next call to
# take along. Its enumerate and zip would run through a loop before its first item, so they are made lazy for one.
_PRELUDE = """
_trail = []
_open_loops = []
_enumerate, _zip = enumerate, zip

def _taken():
    trail = list(_trail)
    _trail.clear()
    return trail

class _Each:
    def __init__(self, items, title, again):
        self.items = self.shown = list(items)
        self.number, skipped = _begin_each(self.items, str(title), again, _taken())
        self.skipped, self.index, self.is_over = set(skipped), -1, False
    def __iter__(self):
        return self
    def __len__(self):
        return len(self.items)
    def __next__(self):
        self.index += 1
        while self.index in self.skipped:
            self.index += 1
        self.is_over = self.is_over or self.index >= len(self.shown)
        _trail.append((self.number, -1 if self.is_over else self.index))
        while self in _open_loops:
            _open_loops.pop()
        if self.is_over:
            raise StopIteration
        _open_loops.append(self)
        return self.shown[self.index]

def each(items, title="", again=False):
    return _Each(items, title, again)

def _lazily(plain, iterables, *rest, **options):
    loops = [one for one in iterables if isinstance(one, _Each)]
    made = plain(*[one.shown if isinstance(one, _Each) else one for one in iterables], *rest, **options)
    if not loops:
        return made
    loops[0].shown = list(made)
    return loops[0]

def enumerate(iterable, start=0):
    return _lazily(_enumerate, [iterable], start)

def zip(*iterables, **options):
    return _lazily(_zip, iterables, **options)

def _use(tool, positional, named):
    value, failure, ends_loop = _call_tool(tool, positional, named, _taken())
    if ends_loop:
        _open_loops[-1].is_over = True
    if failure:
        raise (PermissionError if failure == "declined" else RuntimeError)(value)
    return value
"""
_TOOL = "def {function}(*positional, **named):\n    return _use({tool!r}, positional, named)\n"


class Answer(NamedTuple):
    value: Any
    failure: str = ""  # the step's outcome, where that is not "done"
    ends_loop: bool = False


class Halted(Exception):
    """The code is ended from outside. The message is for the model."""


class Calls(Protocol):
    """See `jobs.code_calls.CodeCalls`."""

    names: list[str]
    parent: str
    has_read_private: bool

    def begin(self, code: str, files: RunSandbox) -> float: ...
    async def begin_each(self, values: list[Any], title: str, again: bool, trail: Trail) -> tuple[int, list[int]]: ...
    async def call(self, tool: str, positional: tuple[Any, ...], named: dict[str, Any], trail: Trail) -> Answer: ...
    async def finish_reading(self) -> None: ...
    def end(self, trail: Trail, error: str, *, halted: bool) -> str: ...
    def abandon(self) -> None: ...
    def mark_saving(self) -> None: ...


class Bridge:
    """Made on the engine's loop, and called from the interpreter's thread."""

    def __init__(self, calls: Calls, code: str, deadline: asyncio.Timeout, end_code: Callable[[], None]) -> None:
        self._calls, self._deadline, self._end_code = calls, deadline, end_code
        self._loop = asyncio.get_running_loop()
        self._under_way: Future[Any] | None = None
        self._is_closed = False
        self.interruption: Exception | None = None  # a pause or a halt, which no `except` in the code may swallow
        words = set(re.findall(r"\w+", code))
        used = {name: tool for tool in calls.names if (name := tool.replace("-", "_")) in words}
        tools = [_TOOL.format(function=name, tool=tool) for name, tool in used.items() if _can_be_defined(name)]
        self.prelude = "\n".join([_PRELUDE, *tools]) if used or "each" in words else ""
        self.functions = {
            "_begin_each": lambda *args: self._over(calls.begin_each(*args)),
            "_call_tool": lambda *args: tuple(self._over(calls.call(*args))),
        }

    def close(self) -> None:
        self._is_closed = True
        if self._under_way:
            self._under_way.cancel()

    def _over(self, work: Coroutine[Any, Any, Any]) -> Any:
        self._under_way = asyncio.run_coroutine_threadsafe(self._off_the_clock(work), self._loop)
        try:
            return self._under_way.result()
        except SidekickError:
            raise
        except Exception as error:
            self.interruption = self.interruption or error
            self._end_code()
            raise

    async def _off_the_clock(self, work: Coroutine[Any, Any, Any]) -> Any:
        """Tools have deadlines of their own."""
        if self._is_closed or self.interruption or self._deadline.expired():
            work.close()
            raise Halted("The code was ended.")
        left = (self._deadline.when() or 0) - self._loop.time()
        self._deadline.reschedule(None)
        try:
            return await work
        finally:
            if not self._is_closed:
                self._deadline.reschedule(self._loop.time() + left)


def _can_be_defined(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)
