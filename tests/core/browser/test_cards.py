"""A card shows the thing itself, in the page's own words."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image

PAGES = Path(__file__).with_name("pages")
CART = """<table><tr><th>Item<th>Price<th>Qty<th>Total<tr><td><a href=/m>Mug</a><td>$12.00<td>2<td>$24.00
<tr><td><p>Teapot</p><p>Blue</p><td>$56.50<td>1<td>$56.50</table><p>Balance due $<i id=n>80</i>.50"""
FLEX = "<div style=display:flex><span>{}</span><span>{}</span></div>"


def picture_of(card):
    return Image.open(io.BytesIO(base64.b64decode(card.image.partition(",")[2])))


def colours_of(card):
    return [colour for _, colour in picture_of(card).getcolors(1 << 24)]


async def details(worker, html, target="#it"):
    await worker.open(f"<meta charset=utf-8>{html}")
    return (await worker.card("click", target=target)).details[1:]


@pytest.mark.parametrize(
    ("summary", "rows"),
    [
        (CART, [("Mug", "$12.00 · 2 · $24.00"), ("Teapot Blue", "$56.50 · 1 · $56.50"), ("Balance due", "$80.50")]),
        (
            FLEX.format("Order total", "$<i id=n>84</i>.48")
            + "<dl><dt>Total tax<dd>$4.48<dt>Total discount<dd>-$5.00</dl><p>Gift card: -$10.00",
            [("Order total", "$84.48"), ("Total tax", "$4.48"), ("Total discount", "-$5.00"), ("Gift card", "-$10.00")],
        ),
        (
            "<div><b>Total</b><p>Including $3.20 in taxes</p></div><div>USD <b>$<i id=n>45</i>.00</b></div>",
            [("Including", "$3.20 in taxes"), ("Total", "USD $45.00")],
        ),
        (
            "<p>Total (with $5 delivery): <del>$120</del> $<i id=n>45</i><sup>99</sup>",
            [("Total (with $5 delivery)", "$45.99")],
        ),
        ("<p>Yhteensä <i id=n>1</i> 204,50 €", [("Yhteensä", "1 204,50 €")]),
    ],
)
async def test_amounts_keep_their_own_labels_and_a_new_amount_is_another_card(worker, summary, rows):
    others = "<section><h2>Also try</h2><p>Ink, $9.00</section><footer>Free delivery from $50.00</footer>"
    rise = "<script>onkeydown = () => n.innerText = 95</script>"
    shown = await details(worker, f"<div>{summary}<p><button id=it>Pay</button></div>{others}{rise}")
    assert shown == [("Also on the page", "Free delivery from $50.00"), ("Also on the page", "Ink, $9.00"), *rows]
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    assert (await worker.card("click", target="#it")).details[1:] != shown


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        (
            "checkout-two-columns",
            [("Espresso machine", "$849.00"), ("Shipping", "$5.00"), ("Total", "$854.00")],
        ),
        ("checkout-footer-total", [("Lamp", "$20.00"), ("Desk", "$180.00"), ("Total to pay", "$215.00")]),
    ],
)
async def test_a_total_beside_or_under_the_form_is_in_the_text_and_in_the_picture(worker, name, rows):
    total = rows[-1][1]
    await worker.open(
        (PAGES / f"{name}.html").read_text("utf-8").replace(total, f"<u style=background:#00f>{total}</u>")
    )
    card = await worker.card("click", target="Place order")
    assert card.details[-3:] == rows
    assert "$15.00" not in str(card.details)  # the shipping that was not chosen
    assert any(blue > 200 and red < 40 for red, _, blue in colours_of(card))


async def test_an_amount_that_the_card_does_not_list_still_makes_another_card(worker):
    others = "".join(f"<p>Tea {n} ${n + 10}.00" for n in range(9))
    await worker.open(f"""<main><p>Total $5.00<p><button>Pay</button></main><aside>{others}<p>Fee $<i id=n>1</i></aside>
        <script>onkeydown = () => n.innerText = 2</script>""")
    before = await worker.card("click", target="Pay")
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    after = await worker.card("click", target="Pay")
    assert after.details == before.details
    assert after.witness != before.witness


@pytest.mark.parametrize(
    ("html", "about"),
    [
        ("<table><tr><td>Ada<td>Leeds<td><button>Edit</button> <button id=it>Delete</button></table>", "Ada · Leeds"),
        ("<h1>Wiki</h1><div><div><button id=it>Delete</button><h2>Seeds</h2></div><p>Sow in May.</div>", "Seeds"),
        (
            """<ul><li>Rota <button>More</button><li>Minutes <b onclick="m.hidden = false" role=button>Open</b></ul>
            <div id=m role=menu hidden><button id=it role=menuitem>Delete</button></div>""",
            "Minutes",
        ),
    ],
    ids=["row", "note", "menu"],
)
async def test_a_card_and_its_record_name_their_object(worker, html, about):
    if "Open" in await worker.open(html):
        await worker.click("Open")
    card = await worker.card("click", target="#it")
    assert card.details[1:] == [("About", about)]
    assert card.effect.content == f"“Delete” on {about}"


async def test_a_forms_card_leaves_out_the_list_that_it_adds_to(worker):
    form = "<form method=post><label>Item <input value=Tea></label><label>Cost <input value=3></label>"
    for rows in ("", "<tr><td>Jam<td>$2.00<tr><td>Ink<td>$9.00"):
        listed = f"<h1>Costs ({len(rows)})</h1><table><tr><th>Item<th>Cost{rows}</table>"
        shown = await details(worker, f"<article>{listed}{form}<button id=it>Submit</button></form></article>")
        assert shown == [("About", "Costs"), ("Item", "Tea"), ("Cost", "3")]


async def test_an_order_shows_its_address_and_a_long_one_keeps_its_end(worker):
    items = "".join(f"<tr><td>Tea {n}<td>€3.00" for n in range(80))
    address = "<h2>Ship to</h2><address>Ada Byron<br>4 Elm Street</address>"
    order = f"<h2>Items</h2><table>{items}<tr><th>Due<td>€240.00</table>"
    rows = await details(worker, f"{address}{order}<button id=it>Place order</button>")
    assert rows[0] == ("Ship to", "Ada Byron\n4 Elm Street")
    assert ("…", "and 51 more") in rows
    assert rows[-1] == ("Due", "€240.00")


async def test_selected_rows_are_named_and_a_version_is_no_amount(worker):
    issues = "".join(
        f"<div><input type=checkbox {on}><a href=/i>{name}</a></div>"
        for name, on in [("Slow", "checked"), ("Dark", "")]
    )
    mail = "<table><tr class=selected><td>Deals<td>Winter sale<tr><td>Tom<td>Rota</table>"
    folders = "<ul role=tree><li class=selected>Inbox</ul>"
    rows = await details(worker, f"{folders}<button id=it>Delete</button><div>{issues}</div>{mail}<p>Version 1.25.5")
    assert rows == [("Selected", "Slow"), ("Selected", "Deals · Winter sale")]


async def test_a_toolbars_button_shows_the_message_that_it_sends(worker):
    message = """<form><label for=to>To</label><textarea id=to hidden>tom@garden.example</textarea>
        <label>Subject <input value=Rota></label><input type=search value=old>
        <iframe srcdoc="<body contenteditable>Dear Tom,<br>yes."></iframe></form>"""
    options = "<div><label>Priority <select><option>Normal</select></label><button id=it>Send</button></div>"
    assert await details(worker, message + options) == [
        ("To", "tom@garden.example"),
        ("Subject", "Rota"),
        ("Text", "Dear Tom,\nyes."),
        ("Priority", "Normal"),
    ]


async def test_a_held_request_shows_what_it_carries_but_no_secret(worker):
    body = "JSON.stringify({to: {name: 'Ada'}, tags: ['a', 'b'], csrf: 'x1', k: pin.value})"
    await worker.open(f"""<input id=pin type=password value=4821 hidden>
        <button onclick="fetch('/send', {{method: 'POST', body: {body}}})">Tilaa</button>""")
    card = await worker.until_asked("click", target="Tilaa")
    assert card.details[3:] == [("to name", "Ada"), ("tags", "a"), ("tags", "b"), ("k", "••••")]


async def test_the_picture_is_cropped_to_the_control_and_its_summary(worker):
    block = "<p style='background: #00f; color: #00f; width: 200px'>Total $5.00</p><button>Pay</button>"
    tell = "<script>onkeydown = () => document.title = [scrollX, scrollY]</script>"
    await worker.open(f"<div style='margin: 2000px 0 2000px 900px'>{block}</div>{tell}")
    card = await worker.card("click", target="Pay")
    assert picture_of(card).width <= 800
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    assert "Page: 0,0" in await worker.do("snapshot")  # a point on the screen still means the same
    colours = colours_of(card)
    assert any(blue > 200 and red < 40 for red, _, blue in colours)
    assert any(red > 200 and green < 60 for red, green, _ in colours)  # the mark
