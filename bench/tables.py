"""How the cost of totalling a bank's export with run_python grows with its rows: `uv run python -m bench.tables`."""

import asyncio
import random
import tempfile
import time
import tracemalloc
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from sidekick_core.documents.tables.write import table_file
from sidekick_core.tools.python import python_ability
from sidekick_core.workspace.sandbox import MEGABYTE, Sandbox

SIZES = (10_000, 100_000)
CODE = """
totals = {{}}
for row in read_table({name!r}):
    totals[row["Category"]] = totals.get(row["Category"], 0.0) + row["Amount"]
round(sum(totals.values()), 2)
"""


def bookings(count):
    chance = random.Random(count)
    return [
        {
            "Date": date(2020, 1, 1) + timedelta(chance.randrange(1500)),
            "Reference": f"{number:08}",
            "Payee": f"Shop {chance.randrange(count)}",
            "Category": f"Category {chance.choice('ABCDEFGH')}",
            "Amount": Decimal(chance.randint(-250_000, 250_000)) / 100,
        }
        for number in range(count)
    ]


def german_csv(rows):
    swap = str.maketrans(",.", ".,")
    lines = [
        f"{r['Date']:%d.%m.%Y};{r['Reference']};{r['Payee']};{r['Category']};" + f"{r['Amount']:,.2f}".translate(swap)
        for r in rows
    ]
    return "\n".join([";".join(rows[0]), *lines]).encode()


def measure(sandbox, name, count):
    """The time, and the peak of this process's allocations, for a run whose total is checked to the cent."""
    rows = bookings(count)
    sandbox.write(name, german_csv(rows) if name.endswith(".csv") else table_file(name, rows))
    tool = python_ability(sandbox).tool

    def run():
        started = time.perf_counter()
        answer = asyncio.run(tool.ainvoke({"code": CODE.format(name=name)}))
        seconds = time.perf_counter() - started
        assert Decimal(answer.splitlines()[-1]) == sum(row["Amount"] for row in rows), answer
        return seconds

    seconds = min(run() for _ in range(3))
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1] / MEGABYTE
    tracemalloc.stop()
    return seconds, peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder).resolve() / "sandbox", Path(folder).resolve())
        largest = []
        for name in ("export.csv", "export.xlsx"):
            small, large = (measure(sandbox, name, count) for count in SIZES)
            for count, (seconds, peak) in zip(SIZES, (small, large), strict=True):
                print(f"{name:12} {count:>7,} rows {seconds:6.2f} s {peak:6.1f} MB")
            print(f"{name:12} {'ratio':>12}", *(f"{many / few:6.1f} x" for few, many in zip(small, large, strict=True)))
            largest.append(large[0])
        print(f"XLSX takes {largest[1] / largest[0]:.2f} times as long as CSV")


if __name__ == "__main__":
    main()
