"""Checkouts in ten layouts. The card has the total in its text and its picture, and a new total is another card.

In each page, TOTAL stands for the total's figure, which is drawn on blue and rises at a key.
"""
# ruff: noqa: E501

import pytest

from tests.core.browser.test_cards import colours_of

FIGURE = '<span class=sum style="background:#00f">{}</span>'
RISE = """<script>onkeydown = () => {
    const roots = [document, frames[0]?.document, document.querySelector("order-box")?.shadowRoot];
    for (const sum of roots.flatMap(root => [...root?.querySelectorAll(".sum") ?? []]))
      sum.value ? sum.value = 9 + sum.value : sum.prepend(9) }</script>"""
ADDRESS = "".join(
    f"<p style=height:70px><label>{label} <input value='{value}'></label>"
    for label, value in [("Name", "Ada Byron"), ("Street", "4 Elm Street"), ("Town", "Leeds"), ("Phone", "0113 496")]
)
FORM = "<form method=post action=/order>" + ADDRESS + "{}<button id=it>{}</button></form>"
OFFERS = "".join(f"<div class=offer><h3>Lamp {n}</h3><p>${n}99.00</p><button>Add</button></div>" for n in range(1, 9))

CHECKOUTS = {
    "grid summary on the left, after the form in the markup": (
        "1,249.00",
        f"""<div style="display:grid;grid-template-columns:380px 1fr;gap:380px"><div style=order:2>{FORM.format("", "Buy now")}
        </div><div style="display:grid;grid-template-columns:1fr auto;align-content:start"><span>Road bike</span>
        <span>$1,199.00</span><span>Assembly</span><span>$50.00</span><b>Grand total</b><b>$TOTAL</b></div></div>""",
    ),
    "total only in a header's toggle": (
        "86.40",
        f"""<header><b>Fern & Co</b> <button aria-expanded=false style="display:flex;gap:200px"><span>Show order summary</span>
        <span>£TOTAL</span></button><div hidden>Fern £80.00</div></header><main><p style=height:900px>Contact
        {FORM.format("", "Pay now")}</main>""",
    ),
    "floated definition list far above, with offers below": (
        "312,90",
        f"""<style>dt {{ float:left; clear:left; width:200px }}</style><h1>Kasse</h1><dl><dt>Zwischensumme<dd>308,00 €
        <dt>Versand<dd>4,90 €<dt>Gesamtbetrag<dd>TOTAL €</dl><p style=height:1500px>Widerrufsbelehrung
        {FORM.format("", "Zahlungspflichtig bestellen")}<div style=display:flex>{OFFERS}</div>""",
    ),
    "summary in a frame": (
        "447.00",
        f"""<div style=display:flex>{FORM.format("", "Complete booking")}<iframe width=420 height=200 style=margin-left:500px
        srcdoc='<table><tr><td>3 nights<td>$420.00<tr><td>City tax<td>$27.00<tr><th>Total<td>$TOTAL</table>'></iframe></div>""",
    ),
    "web component with raised cents": (
        "64",
        f"""<main>{FORM.format("<p>Gift wrap is $3.50 extra", "Place your order")}</main>
        <order-box style="position:fixed;top:20px;right:20px;width:260px"><template shadowrootmode=open><p>Items (2): $59.00
        <div style=display:flex;gap:4px><b>Order total:</b><div style=display:flex><small>$</small>TOTAL<small>95</small>
        </div></div></template></order-box>""",
    ),
    "dialog over the basket": (
        "129.00",
        """<h1>Basket</h1><table style=width:100%><tr><td>Concert, 2 seats<td>$120.00<tr><td>Booking fee<td>$9.00
        <tr><td>Total<td align=right>$TOTAL</table><dialog id=d><p>Charge your saved card? A $2.00 card fee may apply.</p>
        <button>Back</button> <button id=it>Confirm and pay</button></dialog><script>d.showModal()</script>""",
    ),
    "columns of labels and of amounts, in Finnish": (
        "1 058,50",
        f"""<div style=display:flex;gap:300px><main>{FORM.format("<p>Toimitus 8,50 €", "Pay")}</main><aside style=display:flex;gap:40px>
        <div><p>Sohva<p>Toimitus<p>Yhteensä</div><div><p>1 050,00 €<p>8,50 €<p>TOTAL €</div></aside></div>""",
    ),
    "total worked out in a field outside the form": (
        "75.00",
        f"""<table><tr><td>Adult ticket<td><input type=number value=3><td>$25.00<tr><td colspan=2>Amount due ($)
        <td><input class=sum readonly value=75.00 style=background:#00f></table><p style=height:800px>Terms
        {FORM.format("", "Purchase tickets")}""",
    ),
    "right to left, with a scrolling summary": (
        "2,340.00",
        f"""<body dir=rtl><div style=display:flex;gap:400px>{FORM.format("", "Pay now")}<div style=height:300px;overflow:auto>
        {"".join(f"<div style=display:flex;gap:60px;height:40px><span>كتاب {n}</span><span>SAR 58.50</span></div>" for n in range(40))}
        <div style=display:flex;gap:60px><b>الإجمالي</b><b>SAR TOTAL</b></div></div></div>""",
    ),
    "subscription in steps, with plans and small print": (
        "143.88",
        """<nav><a href=/b>Basket $0.00</a></nav><ol><li><h2>Plan</h2><label><input type=radio name=p> Monthly $14.99</label>
        <label><input type=radio name=p checked> Yearly $11.99 a month</label><li style=height:700px><h2>Account</h2>ada
        <li><h2>Confirm</h2><form method=post action=/s><button id=it>Start membership and pay</button></form></ol>
        <footer><p>By starting your membership you agree to our terms of use and our privacy statement, and confirm that you
        are over 18. We will charge $TOTAL today and each year until you cancel, which you can do at any time from your
        account page, with effect from the end of the year that you have paid for.</footer>""",
    ),
}


@pytest.mark.parametrize("layout", CHECKOUTS)
async def test_the_total_is_shown_and_pictured_and_a_new_one_asks_again(worker, layout):
    figure, html = CHECKOUTS[layout]
    await worker.open(f"<meta charset=utf-8>{html.replace('TOTAL', FIGURE.format(figure))}{RISE}")
    card = await worker.card("click", target="#it")
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    later = await worker.card("click", target="#it")
    assert not any(label.startswith("Lamp") for label, _ in card.details)  # an offer is no part of the bill
    is_shown = any(figure in value for _, value in card.details)
    is_pictured = any(blue > 200 and red < 40 for red, _, blue in colours_of(card))
    assert (is_shown, is_pictured, later.witness != card.witness) == (True, True, True)
