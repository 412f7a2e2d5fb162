from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.net.links import Link
from sidekick_core.net.links_in_text import citations_in, links_in
from sidekick_core.sourcing.amounts import unconfirmed_amounts
from sidekick_core.sourcing.money import amounts_in, prices_in
from tests.core.verdict.runs import Run, page, python, read


@given(st.integers(0, 10**10), st.sampled_from([",.", ".,", "\u202f,", " ,", "'."]), st.sampled_from(["$", "€", "CHF"]))
def test_an_amount_has_one_value_however_it_is_written(cents, marks, sign):
    value = Decimal(cents) / 100
    figure = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    for text in (f"It is {sign}{figure}.", f"It is {figure} {sign}, today"):
        assert [amount.readings[0] for amount in amounts_in(text)] == [value]


@given(st.lists(st.sampled_from([*"$€019.,-–|;\t\n\r \"'k[]():/٣\0", "USD", " to ", "http://", "www."])).map("".join))
def test_a_text_vouches_for_its_own_amounts_and_links(text):
    assert {amount.readings[0] for amount in amounts_in(text)} <= set(prices_in(text))
    assert {Link.parse(readings[0]) for readings in citations_in(text)} <= set(links_in(text))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("$300–450, or 20-30 €", [300, 450, 20, 30]),
        ("$85-95k, £1.2bn and 3万円", [85_000, 95_000, 1_200_000_000, 30_000]),
        ("١٢٣٫٥٠ € و ￥１，２００", [Decimal("123.50"), 1200]),
        ("$389-2 stops, $5 to 10 people", [389, 5]),
        ("In 2026 $40, at 10:30 €5", [40, 5]),
        ("3 pounds of flour, 20% off, flight 275, https://a.example/?p=$5", []),
        ("item,EUR,qty\nInk,24,120", [24]),
    ],
)
def test_only_money_is_taken_for_money(text, values):
    assert [amount.readings[0] for amount in amounts_in(text)] == values


@pytest.mark.parametrize(
    ("run", "unconfirmed"),
    [
        (Run("$389 plus $65 is $454.", page()), []),
        (
            Run("$389, a taxi at roughly $60–$80, so $469 at most.", page(), admits=["$60", "$80"]),
            ["$60", "$80", "$469"],
        ),
        (Run("$389 converts to €357.", page()), ["€357"]),
        (Run("| Item | Estimate |\n|-|-|\n| Taxi | $70 |", page(), admits=["$70"]), ["$70"]),
        (Run("It says $18.40.", read("r.png", "A picture.", saw_image=True)), ["$18.40"]),
        (Run("It is $349.", page(), python("print(300 + 49)", "349")), ["$349"]),
        (Run("It was $349.", after=Run("Found it.", page())), ["$349"]),
        (Run("Rent $1,400."), []),
    ],
)
async def test_an_amount_that_passes_without_a_source_is_listed(model, run, unconfirmed):
    verdict = await run.under_a_gullible_judge(model)
    assert (verdict.status, verdict.unconfirmed) == ("met", unconfirmed)


def test_an_approval_card_learns_of_invented_and_estimated_amounts():
    text = "Fare $389, bag $65, total $454. Seat $31. Taxi about $70."
    assert unconfirmed_amounts(text, Run("", page()).view) == ["$31", "$70"]
