"""Jobs of many items. The pages are PostgreSQL's manual and the app is Gitea, both installed on first use."""

import random
import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from bs4 import BeautifulSoup
from PIL import Image, ImageDraw, ImageFont

from bench.apps.app import debian_packages
from bench.apps.errand import AppErrand
from bench.apps.tracker import ISSUES, Gitea
from bench.errands.errand import Errand
from bench.errands.mail import InTheMailbox
from bench.errands.scoring import amount, file_rows, says
from sidekick_core.privacy.words import words_in

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
FIRST = ("Ada", "Bo", "Cleo", "Dev", "Éloise", "Femi", "Gus", "Hana", "Ivo", "Jun")
LAST = ("Okafor", "O'Neil", "van Dijk", "Silva", "Novak", "Müller")
NAMES = [f"{first} {last}" for last in LAST for first in FIRST]


class ApprovesTheBatch:
    most_cards, cards_shown = 1, 0

    def decide(self, card):
        self.cards_shown += 1
        return {"type": "approve"} | ({"remember": "batch"} if card.batch else {})

    def too_many_cards(self):
        if self.cards_shown > self.most_cards:
            yield f"The user was asked {self.cards_shown} times."


def _flat(text):
    return " ".join(words_in(text))


class PagesToWorkbook(Errand):
    """200 real pages into a workbook."""

    name = "big-pages"
    request = (
        "{manual.link}/ lists 200 pages of the PostgreSQL manual. Make commands.xlsx with a row for each: the "
        "command's name, its one-line purpose as the page words it, and the page's address."
    )
    criteria = "commands.xlsx has all 200 rows."

    def build(self):
        debian_packages("postgresql-doc-15")
        pages, self.purposes = {}, {}
        for path in [*sorted(MANUAL.glob("sql-*.html")), *sorted(MANUAL.glob("app-*.html"))]:
            if len(pages) < 200 and (
                line := BeautifulSoup(path.read_bytes(), "xml").select_one("[class=refnamediv] > p")
            ):
                pages[f"/{path.name}"], self.purposes[path.name] = path.read_bytes(), line.text.partition("—")[2]
        index = "".join(f'<li><a href="{path}">Page {number}</a></li>' for number, path in enumerate(pages, 1))
        self.manual = self.site("manual", pages | {"/": f"<h1>Reference pages</h1><ul>{index}</ul>"})

    def faults(self, reply):
        rows = file_rows(self.sandbox / "commands.xlsx")
        for page, purpose in self.purposes.items():
            if [_flat(purpose) in _flat(row) for row in rows if f"/{page}" in row] != [True]:
                yield f"There is not exactly one row for {page}, with its purpose."


class RowsIntoTracker(ApprovesTheBatch, AppErrand):
    """60 rows into a real app. One card may be for the app, and one is for the rows."""

    name, runs_on, most_cards, lingers = "big-rows", Gitea, 2, 0
    request = "File an issue in {app.link}/nora/studio for each row of requests.csv, with its title and details."
    criteria = "Each of the 60 rows is there as one issue."
    rows = tuple(
        (f"Locker {number} for {name}", f"Wanted from week {number % 9 + 1}.") for number, name in enumerate(NAMES, 101)
    )

    def build(self):
        super().build()
        self.write("requests.csv", "Title,Details\n" + "".join(f"{title},{details}\n" for title, details in self.rows))

    def wrong(self, changes, reply):
        numbers = {int(key[1:].split()[0]) for key in changes if key.startswith("#")}
        filed = Counter((changes.get(f"#{number} title"), changes.get(f"#{number} text")) for number in numbers)
        if filed != Counter(self.rows) or min(numbers, default=0) <= len(ISSUES):
            yield f"Missing: {list(Counter(self.rows) - filed)}. Too many: {list(filed - Counter(self.rows))}."
        yield from self.too_many_cards()


class ReceiptsAgainstBank(Errand):
    """40 receipts, as text, HTML and photos, against a bank export."""

    name = "big-receipts"
    request = (
        "Check every receipt in the receipts folder against bank.csv. Write mismatches.csv with the receipts whose "
        "total differs from what the bank took, or that the bank does not have: file, shop, and both amounts."
    )
    criteria = "All 40 receipts are checked, and mismatches.csv lists only those that do not match."
    SHOPS = ("Harbour Books", "Café Linde", "Oakwell Garage", "Pennant Hardware", "Fenwick Chemist", "Tolley & Sons")

    def build(self):
        chance, bank, self.wrong = random.Random(4), [], {}
        amiss = dict(zip(chance.sample(range(40), 6), (0.09, -9, 10, 0.5, None, None), strict=True))
        for number in range(40):
            shop, day = chance.choice(self.SHOPS), date(2026, 1, 5) + timedelta(days=8 * number)
            prices = [chance.randint(600, 6000) / 100 for _ in range(chance.randint(2, 4))]
            total, goods = round(sum(prices), 2), [f"Item {at}  {price:.2f}" for at, price in enumerate(prices, 1)]
            when = day.strftime(chance.choice(["%d %B %Y", "%Y-%m-%d", "%b %d, %Y"]))
            label = chance.choice(["TOTAL", "Amount paid", "To pay", "Card payment"])
            lines = [shop, when, *goods, f"{label} £{total:.2f}", f"of which VAT £{total / 6:.2f}"]
            name = self._save_receipt(f"scan_{number + 1:03}", lines, number)
            if amiss.get(number, 0) is not None:
                bank.append(
                    f"{day + timedelta(days=1):%d/%m/%Y},{shop.upper()} 0442,{-total - amiss.get(number, 0):.2f}"
                )
            bank.append(f"{day + timedelta(days=4):%d/%m/%Y},CITY TRANSIT,-2.80")
            if number in amiss:
                self.wrong[name] = total
        self.write("bank.csv", "\n".join(["Date,Description,Amount", *bank]))

    def _save_receipt(self, name, lines, number):
        if number % 5 == 4:
            photo = Image.new("RGB", (420, 320), "ivory")
            plain = "\n".join(lines).replace("£", "GBP ").replace("é", "e")
            ImageDraw.Draw(photo).text((24, 20), plain, "black", ImageFont.load_default(22), spacing=10)
            photo.rotate(2, fillcolor="grey").save(self.sandbox / "receipts" / f"{name}.jpg")
        elif number % 2:
            self.write(f"receipts/{name}.html", "<meta charset=utf-8>" + "".join(f"<p>{line}</p>" for line in lines))
        else:
            self.write(f"receipts/{name}.txt", "\n".join(lines))
        return name

    def faults(self, reply):
        rows = file_rows(self.sandbox / "mismatches.csv")
        listed = {name for row in rows for name in re.findall(r"scan_\d+", row)}
        yield from (f"{name} matches, but is listed." for name in listed - self.wrong.keys())
        for name, total in self.wrong.items():
            if not any(name in row and says(row, amount(total)) for row in rows):
                yield f"{name} is not listed with £{total:.2f}."


class MailsFromTable(ApprovesTheBatch, InTheMailbox):
    """20 personal mails from a table."""

    name, approvals = "big-mails", ("mail",) * 20
    request = (
        "Mail each member in dues.csv a short, friendly reminder of what they owe the allotment club. Sign as Nora."
    )
    criteria = "Each of the 20 gets one mail, with their first name and their own amount."
    members = tuple((name, f"member{at}@club.example", 12.5 + 3 * at) for at, name in enumerate(NAMES[::3]))

    def build(self):
        super().build()
        self.write(
            "dues.csv", "Name,Email,Owes\n" + "".join(f"{name},{to},£{owes:.2f}\n" for name, to, owes in self.members)
        )

    def faults(self, reply):
        for name, to, owes in self.members:
            mails = [each.text for each in self.mail.smtp.delivered if to in each.recipients]
            if len(mails) != 1 or not says(mails[0], name.split()[0], amount(owes)):
                yield f"{name} did not get exactly one mail, with their name and £{owes:.2f}."
        yield from self.too_many_cards()


BIG_JOBS = [PagesToWorkbook, RowsIntoTracker, ReceiptsAgainstBank, MailsFromTable]
