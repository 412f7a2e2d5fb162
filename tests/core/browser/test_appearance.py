"""What a page says by its looks alone is in its text."""

import re
from pathlib import Path

PAGES = Path(__file__).with_name("pages")


async def read(worker, html):
    return re.sub(r" \[ref=e\d+\]", "", await worker.open(html)).partition("\n")[2]


async def test_struck_prices_and_choices_and_raised_cents(worker):
    more = """<p><a href=/k>Pot <s>$9</s> $7</a><p><label><input type=radio><span class=was>42</span></label>
        <div style=display:flex><small>€</small><b>1.299</b><small>50</small></div>
        <p>In 2024<sup>12</sup> <small>30</small> left"""
    text = await read(worker, (PAGES / "prices.html").read_text("utf-8") + more)
    for words in ("~$33.00~ $29.00", "Blue kettle $24.99", 'button "Cream" [struck out]', 'link "Pot ~$9~ $7"'):
        assert words in text
    for words in ('radio "42" [struck out]', "€1.299,50", "In 2024 ^12 30 left"):
        assert words in text
    assert text.count("struck out") == 2


async def test_a_grid_keeps_its_columns_whatever_the_order_of_its_markup(worker):
    places = {"Yoga": "2/3/4", "Mon": "1/2", "Tue": "1/3", "09:00": "2/1", "10:00": "3/1", "<a href=/>Spin</a>": "3/2"}
    cells = "".join(f"<div style=grid-area:{place}>{words}</div>" for words, place in places.items())
    row = "<div style='display:grid;grid-template-columns:9em 9em 9em'>{}</div>"
    rows = row.format("<b>Bus</b><b>Out</b><b>Back</b>") + row.format("<b>7</b><b style=grid-column:3>17:05</b>")
    text = await read(worker, f"<div style=display:grid>{cells}</div><section>{rows}</section>")
    assert text.splitlines() == ["|Mon|Tue", "09:00||Yoga", '10:00|link "Spin"|(as above)', "Bus|Out|Back", "7||17:05"]


async def test_cells_that_span_keep_the_others_in_their_columns(worker):
    table = """<table><tr><th><th>Mon<th>Tue<th>Wed<tr><td>9:00<td rowspan=2>Art<td colspan=2>Maths
        <tr><td>10:00<td>Music<td rowspan=2>Sport<tr><td>11:00<td hidden>x<td><td>Latin<tr><td colspan=4>Lunch"""
    rows = ["|Mon|Tue|Wed", "9:00|Art|Maths|←", "10:00|(as above)|Music|Sport", "11:00||Latin|(as above)", "Lunch"]
    assert (await read(worker, table)).splitlines() == rows


async def test_line_breaks_that_a_style_keeps_are_kept(worker):
    note = "<div style=white-space:pre-wrap>\nBuy:\n\n  2 <a href=/>eggs</a>\n  3 figs\n</div><p>One\nline"
    assert await read(worker, note) == 'Buy:\n  2 link "eggs"\n  3 figs\nOne line'


async def test_a_faded_message_is_not_read_but_what_shows_on_hover_or_further_down_is(worker):
    text = await read(
        worker,
        """<style>.faint { opacity: 0 }</style><p class=faint>Saved!</p>
        <div style=position:fixed;bottom:0><div class=faint>Order placed <button>Undo</button></div></div>
        <p>Rota <span class=faint><button>Rename</button></span><p class=faint style=margin-top:2000px>Our story""",
    )
    assert not re.search("Saved|placed|Undo", text)
    assert all(words in text for words in ("Rename", "Our story"))


async def test_only_a_date_beside_a_card_is_taken_for_its_expiry(worker):
    others = """<form><input aria-label=Since placeholder=MM/YYYY value=03/2019></form>
        <form><input aria-label="Card number"><input aria-label=Until placeholder=MM/YY value=11/29></form>"""
    text = await read(worker, (PAGES / "birth-date.html").read_text("utf-8") + others)
    assert "03/2019" in text
    assert "11/29" not in text
    assert "07/03/1984" in await worker.do("type", target="Date of birth", text="07/03/1984")
    assert ("Date of birth", "07/03/1984") in (await worker.card("click", target="Submit application")).details


async def test_a_page_that_opens_the_file_picker_by_script_gets_the_file(worker):
    worker.sandbox.resolve("me.txt").write_text("me", encoding="utf-8")
    await worker.open((PAGES / "picker.html").read_text("utf-8"))
    assert "asking for a file" in await worker.click("Choose picture")
    assert await worker.card("file_upload", paths=["me.txt"])
    assert "Got me.txt" in await worker.run("file_upload", paths=["me.txt"])
