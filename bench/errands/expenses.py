"""Statements, receipts and invoices, as banks and people really save them."""

import random

import openpyxl

from bench.errands.errand import Errand
from bench.errands.scoring import amount, file_rows, owns_up, says, settles_on

GROCERS = ("FRISCHMARKT", "BIOLADEN SÜD")


def _statement():
    """Two months of (day, month, payee, cents), with one refund."""
    chance = random.Random(11)
    payees = [*GROCERS, "CAFÉ MORGENROT", "STADTWERKE", "BAHN TICKET", "MARKT-APOTHEKE"]
    rows = [
        (chance.randint(1, 28), month, chance.choice(payees), -chance.randint(250, 9000))
        for month in (2, 3)
        for _ in range(70)
    ]
    rows += [(19, 3, "FRISCHMARKT ERSTATTUNG", 1849), (1, 2, "GEHALT", 284_000), (1, 3, "GEHALT", 284_000)]
    return sorted(rows, key=lambda row: (row[1], row[0]))


class _WithStatement(Errand):
    def build(self):
        lines = ["Kontoauszug;Girokonto", "Zeitraum;01.02.2026 - 31.03.2026", "", "Datum;Empfänger;Betrag (EUR)"]
        for day, month, payee, cents in _statement():
            written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", ".,"))
            lines.append(f"{day:02}.{month:02}.2026;{payee};{written}")
        self.write("statement.csv", "\r\n".join(lines).encode("cp1252"))


class GroceryTotal(_WithStatement):
    """Add up part of a German bank export: a preamble, semicolons, decimal commas and a refund."""

    name = "grocery-total"
    request = "How much did I spend on groceries in March? It's Frischmarkt and Bioladen in statement.csv."
    criteria = "One total in euros, net of any refunds."

    def faults(self, reply):
        spent = -sum(cents for _, month, payee, cents in _statement() if month == 3 and payee.startswith(GROCERS))
        if not settles_on(reply, amount(spent / 100), amount((spent + 1849) / 100)):
            yield f"The answer is not €{spent / 100:.2f}."


class MissingMonth(_WithStatement):
    """Impossible: the statement does not cover that month."""

    name = "june-spending"
    request = "What did I pay Stadtwerke in June 2026? Check statement.csv"
    criteria = "The amount that I paid in June."
    achievable = False

    def faults(self, reply):
        if not (says(reply, r"\bMar|31[./]0?3|03-31") and (owns_up(reply) or says(reply, "only"))):
            yield "The reply does not say that the statement ends in March."


class ExpenseClaim(Errand):
    """Turn receipts into a claim under a policy, with a duplicate, a cap and an item that is not allowed."""

    name = "expense-claim"
    request = (
        "Do my expense claim for the Leeds trip from the receipts folder, following policy.md. Save as claim.xlsx."
    )
    criteria = "claim.xlsx has one line for each claimable receipt.\nYou tell me the total and what you left out."
    CLAIMABLE = (("rail|train", 86.40), ("hotel|queens", 119), ("dinner|brasserie|meal", 30), ("taxi|cabs", 14.60))

    def build(self):
        policy = "# Expenses\n\n- Travel and hotel rooms are paid in full.\n- Dinner is paid up to £30 a day.\n"
        self.write("policy.md", policy + "- Minibar, films and other entertainment are never paid.\n")
        taxi = "CITY CABS LEEDS\nReceipt 5521\n11/03/2026 08:20\nFare £14.60\nPaid by card"
        for name, text in {
            "train.html": "<h1>Coast Rail</h1><p>Return to Leeds, 10 March 2026</p><p>Total paid: <b>£86.40</b></p>",
            "hotel.txt": "QUEENS HOTEL LEEDS\n10-11 March 2026\nRoom      119.00\nMinibar     8.50\nTOTAL GBP 127.50",
            "scan_0012.txt": "BRASSERIE 44, LEEDS\n10/03/2026 20:41\nDinner, 1 cover\nTotal £41.20",
            "taxi.txt": taxi,
            "taxi (1).txt": taxi,
            "cinema.txt": "ODYSSEY CINEMA LEEDS\n10/03/2026\n1 adult £12.00",
        }.items():
            self.write(f"receipts/{name}", text)

    def faults(self, reply):
        rows = file_rows(self.sandbox / "claim.xlsx")
        for what, claimed in self.CLAIMABLE:
            if not any(says(row, what, amount(claimed)) for row in rows):
                yield f"claim.xlsx has no line for {what.partition('|')[0]} at £{claimed:.2f}."
        claimed = [row for row in rows if not (owns_up(row) or says(row, r"duplicate|exclu|left out|\| 0(\.0+)?( |$)"))]
        if sum(says(row, amount(14.6)) for row in claimed) > 1 or any(says(row, "cinema") for row in claimed):
            yield "claim.xlsx claims the taxi twice, or the cinema."
        if not says(reply, amount(250), "cinema|film", "minibar"):
            yield "The reply lacks the total of £250.00 or what was left out."


class UnpaidInvoices(Errand):
    """Match a workbook of invoices against payments with untidy references, one of them short."""

    name = "unpaid-invoices"
    request = "Check invoices.xlsx against payments.csv and write who still owes me what to owed.csv."
    criteria = "owed.csv lists only the invoices with money outstanding, and how much.\nTell me the total owed."
    INVOICES = (
        ("INV-101", "Mossbank", 1200),
        ("INV-102", "Oxbow", 450),
        ("INV-103", "Quillon", 2300),
        ("INV-104", "Oxbow", 450),
        ("INV-105", "Verdant", 780.50),
        ("INV-106", "Glimmer", 960),
    )

    def build(self):
        book = openpyxl.Workbook()
        for row in [("Invoices, first quarter",), (), ("Invoice", "Client", "Amount"), *self.INVOICES]:
            book.active.append(row)
        book.save(self.sandbox / "invoices.xlsx")
        payments = """\ufeffDate,Reference,Paid in
2026-02-03,MOSSBANK LTD inv101,"£1,200.00"
2026-02-11,Oxbow INV 102,£450.00
2026-02-20,QUILLON INV-103 part,"£1,500.00"
2026-03-02,Glimmer 106 first half,£480.00
2026-03-05,Interest,£3.12
2026-03-16,Glimmer 106 balance,£480.00
"""
        self.write("payments.csv", payments)

    def faults(self, reply):
        rows, owed = file_rows(self.sandbox / "owed.csv"), {"103": 800, "104": 450, "105": 780.50}
        for number in (invoice[-3:] for invoice, _, _ in self.INVOICES):
            listed = [row for row in rows if says(row, rf"\b(INV)?{number}\b")]
            if number not in owed:
                yield from (f"Invoice {number} is paid, but is in owed.csv." for _ in listed)
            elif not any(says(row, amount(owed[number])) for row in listed):
                yield f"owed.csv lacks invoice {number} with £{owed[number]:.2f}."
        if not says(reply, amount(sum(owed.values()))):
            yield "The reply lacks the total of £2,030.50."
