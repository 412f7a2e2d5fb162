"""What a search and a thread cost as the mailbox grows: `uv run python -m bench.mailbox`. Needs Dovecot."""

import re
import statistics
import time
from datetime import timedelta
from functools import partial

from sidekick_core.mail import incoming
from sidekick_core.mail.account import Account
from sidekick_core.settings import Settings
from tests.support.mail import START, Dovecot, Mail, quoting_thread

SIZES = (100, 10_000)
SEARCHES = ("", "from:sender7@", "is:unread", "after:2026-02-20", "boiler")
RUNS = 5


def filler(count):
    for number in range(count):
        date = START - timedelta(hours=count - number)
        yield (
            f"From: sender{number % 50}@shop.example\r\nTo: tenant@home.example\r\nSubject: Offer {number}\r\n"
            f"Date: {date:%d %b %Y %H:%M %z}\r\nMessage-ID: <{number}@shop.example>\r\n\r\n"
            + "Our prices have never been lower than they are this week.\r\n"
            * 35
        ).encode()


def median_ms(work):
    work()  # lets the server build its index
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(dovecot, size):
    with Mail(dovecot) as mail:
        thread = [one.as_bytes() for one in quoting_thread(60, mail.address)]
        dovecot.fill_inbox(mail.address, [*filler(size - len(thread)), *thread])
        account = Account.of(Settings(mail.environment))
        newest = re.search(r"^(\S+) \|", incoming.search(account, "", 1)[0], re.MULTILINE)[1]
        jobs = {f"search `{query}`": partial(incoming.search, account, query, 1) for query in SEARCHES}
        jobs["read one message"] = partial(incoming.read_message, account, newest, 1, None)
        jobs[f"read a thread of 60 ({sum(map(len, thread)):,} bytes)"] = partial(
            incoming.read_thread, account, newest, None
        )
        return [(name, f"{median_ms(job):.0f} ms, {len(job()[0]):,} characters") for name, job in jobs.items()]


def main():
    for server, extra in (("sorts", ""), ("cannot sort, like Gmail", "imap_capability = IMAP4rev1 SASL-IR")):
        with Dovecot(extra=extra) as dovecot:
            columns = [measure(dovecot, size) for size in SIZES]
        print(f"\n| A server that {server} | " + " | ".join(f"{size:,} messages" for size in SIZES) + " |")
        print("|---" * (len(SIZES) + 1) + "|")
        for row in zip(*columns, strict=True):
            print(f"| {row[0][0]} | " + " | ".join(cell for _, cell in row) + " |")


if __name__ == "__main__":
    main()
