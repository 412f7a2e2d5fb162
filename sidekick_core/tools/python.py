"""`run_python`: the model's code in Monty, an interpreter that has nothing but what is handed to it here."""

import ast
import asyncio
import posixpath
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import psutil
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolArg, StructuredTool
from pydantic_monty import Monty, MontyCrashedError, MontyError, MontyRuntimeError, MontySyntaxError, ResourceLimits
from tzlocal import get_localzone_name

from sidekick_core.abilities import Ability, result
from sidekick_core.conversation.events import Args, Effect, Source
from sidekick_core.documents.tables.numbers import text_without_noise
from sidekick_core.errors import SidekickError
from sidekick_core.text import shorten
from sidekick_core.tools.python_calls import Bridge, Calls, Halted, Trail
from sidekick_core.tools.python_files import RunFiles
from sidekick_core.tools.python_sandbox import WORKING_FOLDER
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox

MAX_SECONDS = 30
MAX_SECONDS_WITH_FILES = 300
MAX_MEMORY = 1024 * MEGABYTE
MAX_OUTPUT = 8000
MODULES = (
    "base64, bisect, collections, copy, csv, dataclasses, datetime, decimal, fnmatch, functools, hashlib, itertools, "
    "json, math, os, pathlib, random, re, statistics, time, tomllib, typing, unicodedata"
)
DESCRIPTION = (
    "Run Python (basic stdlib, no state; Path.rename and unlink work). Built in: "
    "read_table(path, sheet=None) -> typed dicts; write_table(csv_or_xlsx, dicts), where a cell may be "
    "formula('=SUM(B2:B9)'); chart(png_path, 'bar'|'line'|'pie'|'scatter', x, y, title). "
    "read_file tells how to change a workbook or fill a PDF form. Every tool is a function here, which returns its "
    "whole text or raises. Loop as `for x in each(items, title)`: one approval covers all; a rerun reuses results. "
    "extract(text_or_file, {'rent': 'monthly, a number'}) -> dict has a model read one text or picture."
)

# Amounts are floats, because models add to 0.0 and multiply by 1.19, and Decimal refuses both. So that they still
# come out right to the cent, round() takes a half away from zero, as a spreadsheet does, and output loses its noise.
# The interpreter's own sorted() cannot compare paths, nor ask about a file in its key.
_PRELUDE = """
import decimal as _decimal
import pathlib as _pathlib
_round, _sorted = round, sorted

def round(number, ndigits=None):
    if ndigits is None or not isinstance(number, float) or not abs(number) < 1e15 or not 0 <= ndigits <= 10:
        return _round(number, ndigits)
    written = _decimal.Decimal(f"{number:.15g}")
    return float(written.quantize(_decimal.Decimal(1).scaleb(-ndigits), rounding=_decimal.ROUND_HALF_UP)) + 0.0

def _orderable(key):
    if isinstance(key, (tuple, list)):
        return [_orderable(part) for part in key]
    return list(key.parts) if isinstance(key, _pathlib.Path) else key

def sorted(iterable, key=None, reverse=False):
    items = list(iterable)
    keys, places = [key(item) for item in items] if key else items, range(len(items))
    try:
        order = _sorted(places, key=lambda place: keys[place], reverse=reverse)
    except TypeError:
        order = _sorted(places, key=lambda place: _orderable(keys[place]), reverse=reverse)
    return [items[place] for place in order]

def read_table(path, sheet=None, **options):
    return _read_table(path, sheet, **options)

def write_table(path, rows, formats=None):
    _write_table(path, rows if isinstance(rows, dict) else list(rows), formats)

def formula(text, format=""):
    return (b"formula", text, format)

def set_cells(path, cells, sheet=None, to=None):
    _set_cells(path, cells, sheet, to)

def fill_pdf(path, values, to=None):
    _fill_pdf(path, values, to)

def chart(png_path=None, kind="bar", x=(), y=None, title="", x_label="", y_label="", path=None):
    y = list(x.values()) if y is None and isinstance(x, dict) else y or []
    if isinstance(y, dict) and all(key in y for key in x) and not any(isinstance(one, list) for one in y.values()):
        y = [y[key] for key in x]
    y = {name: list(values) for name, values in y.items()} if isinstance(y, dict) else list(y)
    _chart(png_path or path, kind, list(x), y, title, x_label, y_label)
"""
_BUILT_IN = (
    "Built in: read_table(path, sheet); write_table(path, dicts or {sheet: dicts}, formats={column: '0.0%'}); "
    "formula(text, format); set_cells(xlsx, {'B2': value}, sheet, to); fill_pdf(path, {field: value}, to); "
    "chart(png_path, kind, x, y or {name: values}, title); open, which also gives the text of a PDF or DOCX."
)
_ADVICE = {
    r"ModuleNotFoundError|ImportError": f"Only these modules exist: {MODULES}. {_BUILT_IN}",
    r"NameError|TypeError.*(_table|set_cells|fill_pdf|formula|chart)\(": _BUILT_IN,
    r"TypeError.*(float.*Decimal|Decimal.*float)": "read_table gives floats, which round(x, 2) makes exact.",
    r"TypeError: '[<>].*(PosixPath|tuple)": "Only sorted() can compare paths.",
    r"TypeError.*NoneType": "read_table gives None for an empty cell.",
    r"'encoding' argument|read_text\(\) takes no": "Leave encoding out: it is detected.",
    r"TimeoutError": f"Code may run for {MAX_SECONDS} seconds.",
    r"MemoryError": f"Code may use {MAX_MEMORY // MEGABYTE} MB of memory.",
}
_DOINGS = {
    r"\bfill_pdf\(": "Filling in a form",
    r"\bset_cells\(": "Changing a workbook",
    r"\.unlink\(|os\.remove\(": "Deleting files",
    r"\.rename\(": "Moving files",
}


class _Output:
    """Keeps the beginning and the end of what is printed."""

    def __init__(self) -> None:
        self._kept, self._length = "", 0

    def add(self, _stream: str, text: str) -> None:
        self._length += len(text)
        self._kept += text
        if len(self._kept) > 4 * MAX_OUTPUT:
            self._kept = self._kept[:MAX_OUTPUT] + self._kept[-MAX_OUTPUT:]

    def __str__(self) -> str:
        gap = f"\n[{self._length - MAX_OUTPUT:,} characters left out. Print less, or write a file.]\n"
        return text_without_noise(shorten(self._kept, MAX_OUTPUT, keep_end=MAX_OUTPUT // 4, gap=gap)).rstrip()


class _Run:
    def __init__(self, sandbox: Sandbox) -> None:
        self.files, self.output, self.error = RunFiles(sandbox), _Output(), ""
        self.bridge: Bridge | None = None
        self.trail: Trail = []
        self.policy: Any = {"sleep": "zero", "timezone": get_localzone_name() or "utc"}
        self._worker: psutil.Process | None = None
        self._stopped = False

    def execute(self, code: str) -> None:
        limits = ResourceLimits(max_feed_duration_secs=MAX_SECONDS, max_memory=MAX_MEMORY, max_suspensions=2_000_000)
        prelude, functions = (self.bridge.prelude, self.bridge.functions) if self.bridge else ("", {})
        try:
            # With a floor of one, the pool would replace a worker that Stop killed, and leave that one a zombie.
            with Monty(min_processes=0) as pool, pool.checkout(limits=limits, os_policy=self.policy) as session:
                session.feed_run(_PRELUDE + prelude)
                self._worker = psutil.Process(session.worker_pid)
                if self._stopped:
                    return
                try:
                    value = session.feed_run(
                        code,
                        external_lookup=self.files.functions | functions,
                        os=self.files,
                        cwd=WORKING_FOLDER,
                        print_callback=self.output.add,
                    )
                finally:
                    with suppress(MontyError, RuntimeError):  # the interpreter may be gone
                        self.trail = session.feed_run("_trail") if prelude else []
                if value is not None:  # turned into text in there, where the limits hold
                    session.feed_run("print(_last)", inputs={"_last": value}, print_callback=self.output.add)
        except (MontyRuntimeError, MontySyntaxError) as error:
            self.error = _explained(error, _PRELUDE + prelude)
        except MontyCrashedError as error:
            limit = f"{MAX_SECONDS} seconds" if error.timed_out else f"{MAX_MEMORY // MEGABYTE} MB of memory"
            self.error = f"The code was ended, most likely for taking more than {limit}."
        except MontyError as error:
            self.error = str(error)

    async def carry_out(self, code: str, calls: Calls | None) -> str:
        """Returns the account of its loops. A pause for approval raises, and the code is later run again."""
        try:
            async with asyncio.timeout(MAX_SECONDS_WITH_FILES) as deadline:
                if calls:
                    now = datetime.fromtimestamp(calls.begin(code, self.files)).astimezone()
                    self.policy |= {"datetime": now, "random_start": {"seed": calls.parent}}
                    self.bridge = Bridge(calls, code, deadline, self.stop)
                await asyncio.to_thread(self.execute, code)
        except TimeoutError:
            self.error = f"The code and its file work were ended after {MAX_SECONDS_WITH_FILES} seconds."
        finally:
            self.stop()
            if self.bridge:
                self.bridge.close()
        if not (calls and self.bridge):
            return ""
        if interruption := self.bridge.interruption:
            if not isinstance(interruption, Halted):
                await calls.finish_reading()
                raise interruption
            self.error = str(interruption)
        await calls.finish_reading()
        return calls.end(self.trail, self.error, halted=bool(interruption))

    def stop(self) -> None:
        self._stopped = True
        if self._worker:
            with suppress(psutil.NoSuchProcess):
                self._worker.kill()


def check_runnable(code: str) -> None:
    """Refuses code with syntax or a module that the interpreter lacks, and runs none of it."""
    program = ast.parse(code)
    imports = [node for node in ast.walk(program) if isinstance(node, ast.Import | ast.ImportFrom)]
    never = ast.If(ast.Constant(False), [*program.body, ast.Pass()], [])
    run = _Run(Sandbox.current())
    run.execute("\n".join(map(ast.unparse, [*imports, never])))
    if run.error:
        raise SidekickError("This code could not run. " + re.sub(r"^Line \d+: ", "", run.error))


def _explained(error: MontyRuntimeError | MontySyntaxError, prelude: str) -> str:
    fault = error.display("type-msg")[:1500]
    own = [frame for frame in error.traceback() if frame.source_line and frame.source_line not in prelude.splitlines()]
    place = f"Line {own[-1].line}: {str(own[-1].source_line).strip()[:200]}\n" if own else ""
    return "\n".join([place + fault, *(advice for sign, advice in _ADVICE.items() if re.search(sign, fault))])


class _PythonTool(StructuredTool):
    """A run that fails has still read files, which the guards must hear of, and an exception would carry no facts."""

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        message = await super().arun(*args, **kwargs)
        if isinstance(message, ToolMessage) and message.artifact.pop("failed"):
            message.status = "error"
        return message


def _changes(effects: list[Effect]) -> str:
    lines = []
    for action, verb in (("move", "Moved to"), ("delete", "Deleted"), ("write", "Saved")):
        done = [each for each in effects if each.action == action]
        if len(done) > 20:
            folders = Counter(posixpath.dirname(each.target) or "." for each in done)
            names = [f"{folder}/… ({count} of {len(done)} files)" for folder, count in folders.items()]
        else:
            names = [f"{each.target} {each.content}".strip() for each in done]
        if names:
            more = f" and {len(names) - 20} more folders" if len(names) > 20 else ""
            lines.append(f"[{verb} {', '.join(names[:20])}{more}]")
    if any(each.action != "write" for each in effects):
        lines.append("[The user can undo this in the Files panel.]")
    return "\n".join(lines)


def _wording(args: Args) -> str:
    if skill := args.get("skill"):
        return f"Running the skill “{skill}”"
    if re.search(r"\beach\(", args.get("code", "")):
        return "Working through a list"
    for call, words in _DOINGS.items():
        if re.search(call, args.get("code", "")):
            return words
    table = re.search(r"""read_table\(\s*["']([^"'\n]+)["']""", args.get("code", ""))
    return f"Calculating with {table[1]}" if table else "Calculating"


def python_ability(sandbox: Sandbox) -> Ability:
    async def run_python(code: str, calls: Annotated[Any, InjectedToolArg] = None) -> tuple[str, Args]:
        run = _Run(sandbox)
        files = run.files
        try:
            loops = await run.carry_out(code, calls)
        finally:
            if calls:
                calls.abandon()
        if not run.error:
            if calls and files.has_changes:
                calls.mark_saving()
            try:
                await asyncio.to_thread(files.save)
            except SidekickError as error:
                run.error = str(error)
        saved = [each.target for each in files.effects if each.target and sandbox.resolve(each.target).is_file()]
        saved = list(dict.fromkeys(saved))
        lines = [
            f"Error: {run.error}" if run.error else "",
            *(f"[{account[:2500]}]" for account in files.accounts[:12]),
            str(run.output),
            loops,
            _changes(files.effects) or ("[No file was changed.]" if files.has_changes else ""),
        ]
        text, facts = result(
            "\n".join(filter(None, lines)) or "The code ran, but printed nothing and ended on no value.",
            sources=[Source(location=name) for name in files.read],
            private=files.private or bool(calls and calls.has_read_private),
            files=saved,
            effects=files.effects,
            images=[name for name in files.charts if name in saved],
        )
        return text, {**facts, "failed": bool(run.error)}

    tool = _PythonTool.from_function(
        coroutine=run_python, description=DESCRIPTION, response_format="content_and_artifact"
    )
    return Ability(tool, _wording, reveals=("code",), reads=True, acts=True, offline=True, runs_code=True)
