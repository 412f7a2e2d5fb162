import asyncio
import io
import os
import random
from decimal import Decimal

import psutil
import pytest
from openpyxl import load_workbook
from PIL import Image

from sidekick_core.tools import python
from tests.support.documents import use
from tests.support.waiting import until


@pytest.fixture
def run(sandbox):
    ability = python.python_ability(sandbox)
    return lambda code: use(ability, code=code)


async def test_prints_and_the_last_value_come_back(run):
    assert (await run("print('hello')\n6 * 7")).text == "hello\n42"
    assert "printed nothing" in (await run("x = 1")).text


async def test_an_error_names_its_line_and_keeps_what_was_printed(run):
    message = await run("print('so far')\n1 / 0")
    assert message.status == "error"
    assert message.text == "Error: Line 2: 1 / 0\nZeroDivisionError: division by zero\nso far"


async def test_an_absent_module_gets_a_true_list_of_what_is_there(run):
    assert python.MODULES in (await run("import pandas as pd")).text
    assert (await run(f"import {python.MODULES}\n'all there'")).text == "all there"


@pytest.mark.parametrize(
    "total",
    [
        "sum(amounts)",
        "total = 0\nfor a in amounts: total += a\ntotal",
        "total = 0.0\nfor a in amounts: total += a\nprint(f'{total}')",
        "from decimal import Decimal\nsum(Decimal(str(a)) for a in amounts)",
    ],
)
async def test_money_is_right_to_the_cent_however_it_is_added(run, sandbox, total):
    amounts = [Decimal(cents) / 100 for cents in random.Random(1).choices(range(-500_000, 500_000), k=5000)]
    sandbox.write("a.csv", "\n".join(["Amount", *map(str, amounts)]).encode())
    message = await run(f"amounts = [row['Amount'] for row in read_table('a.csv')]\n{total}")
    assert Decimal(message.text.splitlines()[-1]) == sum(amounts)


async def test_half_a_cent_rounds_up_and_other_figures_keep_their_digits(run):
    message = await run("round(2.675, 2), round(-1.005, 2), 0.1 + 0.2, 1 / 3, 1.000000001, 6.626e-34")
    assert message.text == "(2.68, -1.01, 0.3, 0.3333333333333333, 1.000000001, 6.626e-34)"


async def test_code_has_no_network_environment_or_outside_files(run, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("FAVOURITE", "plum")
    (outside := tmp_path / "outside.csv").write_bytes(b"fruit\nplum\n")
    (sandbox.root / "link.csv").symlink_to(outside)
    assert (await run("import os\nos.environ, os.getenv('FAVOURITE'), os.listdir('..')")).text == "({}, None, [])"
    for code in (
        "import socket",
        "open('link.csv').read()",
        "read_table('../outside.csv')",
        f"open({str(outside)!r}).read()",
    ):
        message = await run(code)
        assert message.status == "error"
        assert "plum" not in message.text


async def test_time_memory_and_output_are_limited(run, monkeypatch):
    assert "1024 MB" in (await run("'a' * 2**31")).text
    long = (await run("for n in range(100_000): print(n)\n'the end'")).text
    assert len(long) < python.MAX_OUTPUT + 100
    assert "characters left out" in long
    assert long.endswith("99999\nthe end")
    monkeypatch.setattr(python, "MAX_SECONDS", 0.2)
    assert "seconds" in (await run("while True: pass")).text


async def test_stop_ends_the_code_and_saves_nothing(run, sandbox):
    def workers():
        known = (process.info for process in psutil.process_iter(["name", "ppid"]))
        return [info for info in known if info["ppid"] == os.getpid() and "monty" in info["name"]]

    running = asyncio.create_task(run("open('a.txt', 'w').write('x')\nwhile True: pass"))
    await until(workers)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: not workers(), python.MAX_SECONDS / 2)
    assert list(sandbox.entries()) == []


async def test_pythons_own_writes_keep_one_earlier_version(run, sandbox):
    sandbox.write("log.txt", b"old\n")
    message = await run("with open('log.txt', 'a') as f:\n    for n in range(3): f.write(f'{n}\\n')")
    assert sandbox.read("log.txt") == b"old\n0\n1\n2\n"
    assert [version.path.read_bytes() for version in sandbox.versions("log.txt").earlier()] == [b"old\n"]
    assert message.artifact["files"] == ["log.txt"]
    assert (
        "Line 2: os.remove('log.txt')\nPermissionError: Code cannot delete"
        in (await run("import os\nos.remove('log.txt')")).text
    )


async def test_files_can_be_found(run, sandbox):
    sandbox.write("2024/a.csv", b"x")
    code = "from pathlib import Path\nopen('b.csv', 'w')\n[(str(p), p.stat().st_size) for p in Path().rglob('*.csv')]"
    assert "[('2024/a.csv', 1), ('b.csv', 0)]" in (await run(code)).text


async def test_a_failed_run_changes_nothing_but_reports_what_it_read(run, sandbox):
    sandbox.write("mine.txt", b"secret")
    message = await run("print(open('mine.txt').read())\nopen('mine.txt', 'w')\n1 / 0")
    assert sandbox.read("mine.txt") == b"secret"
    assert message.artifact == {"sources": [{"location": "mine.txt"}], "private": True}


async def test_a_copy_of_a_private_file_is_private_but_the_workers_own_writing_is_not(run, sandbox):
    sandbox.write("mine.txt", b"secret")
    await run("open('copy.txt', 'w').write(open('mine.txt').read())")
    await run("open('own.txt', 'w').write('plan')")
    assert (await run("open('copy.txt').read()")).artifact["private"]
    assert "private" not in (await run("open('own.txt').read()")).artifact


@pytest.mark.parametrize("name", ["out/t.csv", "t.tsv", "t.xlsx"])
async def test_a_written_table_reads_back_the_same(run, name):
    rows = "[{'Text': '=1+1', 'Id': '007', 'Sum': 1.234, 'Day': date(2024, 1, 2)},"
    rows += " {'Text': 'Café, \"x\"', 'Id': '8', 'Sum': -2.5, 'Day': None}]"
    message = await run(
        f"from datetime import date\nrows = {rows}\nwrite_table({name!r}, rows)\nread_table({name!r}) == rows"
    )
    assert message.text.endswith(f"True\n[Saved {name}]")


async def test_text_never_becomes_a_formula_and_long_numbers_keep_their_digits(run, sandbox):
    await run(
        "rows = [{'=A': '=SUM(1)', 'B': '@x', 'C': 12345678901234567890, 'D': 0.1 + 0.2}]\n"
        "write_table('t.xlsx', {'One': rows, 'Two': rows})\nwrite_table('t.csv', rows)"
    )
    header, row = load_workbook(io.BytesIO(sandbox.read("t.xlsx")))["Two"]
    assert [(cell.value, cell.data_type) for cell in (header[0], *row)] == [
        ("=A", "s"),
        ("=SUM(1)", "s"),
        ("@x", "s"),
        ("12345678901234567890", "s"),
        (0.3, "n"),
    ]
    assert sandbox.read("t.csv") == b"'=A,B,C,D\r\n'=SUM(1),'@x,12345678901234567890,0.3\r\n"


@pytest.mark.parametrize("kind", ["bar", "line", "pie", "scatter"])
async def test_a_chart_is_drawn_and_offered_to_the_chat(run, sandbox, kind):
    message = await run(f"d = {{'$a^$': 1.5, 'b': 3}}\nchart('c.png', {kind!r}, d.keys(), d.values(), 'From $5 to $_')")
    assert message.artifact["images"] == ["c.png"]
    assert message.artifact["effects"] == [{"kind": "file", "action": "write", "target": "c.png"}]
    colours = Image.open(io.BytesIO(sandbox.read("c.png"))).convert("RGB").getcolors(2**20)
    assert (0x3B, 0x6F, 0xD4) in [colour for _, colour in colours]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("chart('c.png', 'pie', ['a'], [-1])", "abs()"),
        ("chart('c.png', 'bar', ['a', 'b'], [1])", "same length"),
        ("chart('bar', ['a'], [1])", "ends in .png"),
        ("write_table('t.pdf', [{'a': 1}])", ".xlsx, .csv or .tsv"),
        ("write_table('t.csv', {'a': 1})", "list of dicts"),
    ],
)
async def test_a_wrong_call_says_what_is_right(run, code, advice):
    text = (await run(code)).text
    assert text.startswith(f"Error: Line 1: {code}\n")
    assert advice in text
