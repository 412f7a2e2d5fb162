import asyncio
import io
import os
import random
from decimal import Decimal

import psutil
import pytest
from openpyxl import load_workbook
from PIL import Image

from sidekick_core.errors import SidekickError
from sidekick_core.tools import python
from sidekick_core.tools.python_files import RunFiles
from tests.support.documents import form, saved, use, workbook
from tests.support.waiting import until

pytestmark = pytest.mark.slow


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
    assert (await run("import os\nos.environ, os.getenv('FAVOURITE'), os.listdir('.')")).text == "({}, None, [])"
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
    assert [version.path.read_bytes() for version in sandbox.earlier("log.txt")] == [b"old\n"]
    assert message.artifact["files"] == ["log.txt"]


async def test_files_can_be_found(run, sandbox):
    sandbox.write("2024/a.csv", b"x")
    code = "from pathlib import Path\nopen('b.csv', 'w')\n[(str(p), p.stat().st_size) for p in Path().rglob('*.csv')]"
    assert "[('2024/a.csv', 1), ('b.csv', 0)]" in (await run(code)).text


async def test_a_failed_run_changes_nothing_but_reports_what_it_read(run, sandbox):
    sandbox.write("mine.txt", b"secret")
    message = await run("print(open('mine.txt').read())\nopen('mine.txt', 'w')\n1 / 0")
    assert sandbox.read("mine.txt") == b"secret"
    assert message.artifact == {"sources": [{"location": "mine.txt"}], "private": True}


@pytest.mark.parametrize("name", ["out/t.csv", "t.tsv", "t.xlsx"])
async def test_a_written_table_reads_back_the_same(run, name):
    rows = "[{'Text': '=1+1', 'Id': '007', 'Sum': 1.234, 'Day': date(2024, 1, 2)},"
    rows += " {'Text': 'Café, \"x\"', 'Id': '8', 'Sum': -2.5, 'Day': None}]"
    message = await run(
        f"from datetime import date\nrows = {rows}\nwrite_table({name!r}, rows)\nread_table({name!r}) == rows"
    )
    assert message.text.endswith(f"True\n[Saved {name}]")


async def test_a_workbook_with_formulas_is_replaced_unread_only_if_write_table_made_it(run, sandbox):
    sandbox.write("theirs.xlsx", saved(workbook(Costs=[["A"], [1], ["=A2*2"]])))
    assert "Use set_cells" in (await run("write_table('theirs.xlsx', [{'A': 1}])")).text
    for _ in range(2):
        assert "Saved own.xlsx" in (await run("write_table('own.xlsx', [{'A': formula('=1+1')}])")).text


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
    assert (0x3F, 0x90, 0xDA) in [colour for _, colour in colours]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("chart('c.png', 'pie', ['a'], [-1])", "abs()"),
        ("chart('c.png', 'bar', ['a', 'b'], [1])", "same length"),
        ("chart('bar', ['a'], [1])", "ends in .png"),
        ("write_table('t.pdf', [{'a': 1}])", ".xlsx, .csv or .tsv"),
        ("write_table('t.csv', [{'a': formula('=1')}])", "needs a workbook"),
        ("set_cells('t.xlsx')", "set_cells(xlsx, {'B2': value}"),
        ("write_table('t.csv', {'a': 1})", "list of dicts"),
    ],
)
async def test_a_wrong_call_says_what_is_right(run, code, advice):
    text = (await run(code)).text
    assert text.startswith(f"Error: Line 1: {code}\n")
    assert advice in text


async def test_files_are_moved_and_deleted_once_the_code_has_ended_well(run, sandbox):
    for name in ("a.txt", "b.txt", "old/c.txt", "old/deep/d.txt"):
        sandbox.write(name, name.encode())
    code = """from pathlib import Path
Path('a.txt').rename('x/a.txt')
Path('b.txt').unlink()
Path('old').rename('new')
print(Path('x/a.txt').read_text(), Path('b.txt').exists(), sorted(map(str, Path().rglob('*.txt'))))
"""
    assert "No file was changed" in (await run(code + "1 / 0")).text
    assert sandbox.read("b.txt") == b"b.txt"
    message = await run(code)
    assert message.text.startswith("a.txt False ['new/c.txt', 'new/deep/d.txt', 'x/a.txt']\n[Moved to x/a.txt from a")
    assert message.artifact["effects"][:2] == [
        {"kind": "file", "action": "move", "target": "x/a.txt", "content": "from a.txt"},
        {"kind": "file", "action": "delete", "target": "b.txt"},
    ]
    assert sorted(path.name for path in sandbox.root.iterdir()) == ["new", "x"]
    assert [sandbox.read(sandbox.undo(name)) for name in ("x/a.txt", "b.txt")] == [b"a.txt", b"b.txt"]


async def test_a_swap_and_a_move_over_another_file_lose_nothing(run, sandbox):
    for name in "abc":
        sandbox.write(name, name.encode())
    await run("import os\nfor old, new in ['at', 'ba', 'tb', 'cb']: os.rename(old, new)")
    assert {entry.path: sandbox.read(entry.path) for entry in sandbox.entries()} == {"a": b"b", "b": b"c"}
    assert sandbox.read(sandbox.undo("b")) == b"a"


async def test_text_that_code_changes_or_appends_keeps_the_files_code_page_and_line_ends(run, sandbox):
    sandbox.write("a.csv", (text := "Όνομα;Ποσό\r\nΕνοίκιο;500\r\n").encode("cp1253"))
    await run("text = open('a.csv').read()\nopen('a.csv', 'w').write(text.replace('500', '550'))")
    await run("open('a.csv', 'a').write('Νερό;9\\n')")
    assert sandbox.read("a.csv") == (text.replace("500", "550") + "Νερό;9\r\n").encode("cp1253")


def test_a_file_that_changes_under_a_run_is_not_overwritten(sandbox):
    sandbox.write("a.txt", b"1")
    files = RunFiles(sandbox)
    files.put("a.txt", files.content("a.txt") + b"2")
    sandbox.write("a.txt", b"13")
    with pytest.raises(SidekickError, match="changed by something else"):
        files.save()
    assert sandbox.read("a.txt") == b"13"


async def test_formulas_are_live_and_only_formula_makes_one(run, sandbox):
    message = await run(
        "rows = [{'Item': '=1+1', 'Cost': 2.5}, {'Item': 'https://example.com/a', 'Cost': 4}]\n"
        "write_table('t.xlsx', rows + [{'Item': formula('=1/0'), 'Cost': formula('=SUM(B2:B3)')}])"
    )
    for said in ("'=1+1' was stored as text", "Sheet1!A4 gives #DIV/0!", "Sheet1!B4 = 6.5"):
        assert said in message.text
    live, values = (load_workbook(io.BytesIO(sandbox.read("t.xlsx")), data_only=only).active for only in (False, True))
    assert (live["B4"].value, values["B4"].value, live["A2"].data_type) == ("=SUM(B2:B3)", 6.5, "s")
    assert live["A3"].hyperlink.target == "https://example.com/a"
    assert "Sheet1!B4 = 14" in (await run("set_cells('t.xlsx', {'B2': 10})")).text


async def test_rows_written_back_do_not_wipe_out_a_workbooks_other_sheets(run, sandbox):
    sandbox.write("t.xlsx", data := saved(workbook(One=[["A"], [1]], Two=[["B"], [2]])))
    assert "Use set_cells" in (await run("write_table('t.xlsx', read_table('t.xlsx'))")).text
    assert sandbox.read("t.xlsx") == data


async def test_a_form_is_filled_into_a_copy(run, sandbox):
    sandbox.write("form.pdf", blank := form())
    message = await run("fill_pdf('form.pdf', {'agree': True, 'size': 'M'}, 'done.pdf')")
    assert "5 fields. The mark for agree is beside “I agree”. Still empty: name (required), f1_02." in message.text
    assert (message.artifact["files"], sandbox.read("form.pdf")) == (["done.pdf"], blank)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
async def test_a_file_keeps_its_encoding_and_line_breaks_when_every_line_changes_or_one_is_added(
    run, sandbox_dir, encoding
):
    (path := sandbox_dir / "a.csv").write_bytes("Date,Amount\r\n01/02/2025,£500.00\r\n".encode(encoding))
    await run("from pathlib import Path\np = Path('a.csv')\np.write_text(p.read_text().replace(',', ';'))")
    await run("with open('a.csv', 'a') as f:\n    f.write('02/02/2025;3\\r\\n')")
    assert path.read_bytes() == "Date;Amount\r\n01/02/2025;£500.00\r\n02/02/2025;3\r\n".encode(encoding)


async def test_a_table_does_not_take_the_place_of_a_workbook_with_more_sheets(run, sandbox_dir):
    await run("write_table('b.xlsx', {'One': [{'a': 1}], 'Two': [{'b': 2}]})")
    assert "other sheets" in (await run("write_table('b.xlsx', [{'a': 3}])")).text
    assert load_workbook(sandbox_dir / "b.xlsx").sheetnames == ["One", "Two"]


async def test_paths_are_sorted_and_many_moves_are_told_by_folder(run, sandbox):
    for number in range(21):
        (sandbox.root / f"{number}.txt").write_bytes(b"x" * number)
    code = """
from pathlib import Path
paths = sorted(Path().iterdir())
print(paths[2].name, sorted(paths, key=lambda path: (-path.stat().st_size, path))[0].name, sorted("bca", reverse=True))
for path in paths:
    path.rename(f"{len(path.stem)}/{path.name}")"""
    assert (await run(code)).text.splitlines()[:2] == [
        "10.txt 20.txt ['c', 'b', 'a']",
        "[Moved to 1/… (10 of 21 files), 2/… (11 of 21 files)]",
    ]
