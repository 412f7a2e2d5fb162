"""The processor time that reading a small PDF takes, over 100 of them: `uv run python -m bench.receipts`."""

import psutil

from sidekick_core.documents.reading import to_text
from tests.support.documents import pdf

COUNT = 100


def processor_seconds():
    """Of this process and of the one that reads."""
    return sum(sum(each.cpu_times()[:2]) for each in [psutil.Process(), *psutil.Process().children(recursive=True)])


def main():
    receipts = [pdf("Corner Cafe", *["Flat white 3.20"] * 10, f"Total {number}.50") for number in range(COUNT)]
    before = processor_seconds()
    for number, receipt in enumerate(receipts):
        assert f"Total {number}.50" in to_text(receipt, "receipt.pdf")
    print(f"{(processor_seconds() - before) / COUNT * 1000:.0f} ms each")


if __name__ == "__main__":
    main()
