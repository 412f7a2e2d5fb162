import pytest
from langchain_core.tools import ToolException

SORTABLE = """<script>let moved; ondragstart = e => moved = e.target; ondragover = e => e.preventDefault();
    ondrop = e => { const box = e.target.getBoundingClientRect();
      e.target[e.y < box.y + box.height / 2 ? "before" : "after"](moved); %s }</script>"""
POST = "fetch('/x', {method: 'POST'})"
PLACED = "position:absolute;left:100px;top:100px;width:200px;height:100px"


async def test_an_item_is_dragged_above_and_below_another(worker, page_of):
    assert 'draggable "Pears"' in await worker.open(page_of("drag") + SORTABLE % "")
    page = await worker.do("drag", startTarget="Pears", endTarget="Apples")
    assert page.index("Pears") < page.index("Apples")
    assert "It moved" in page
    page = await worker.do("drag", startTarget="Pears", endTarget="Apples")
    assert page.index("Apples") < page.index("Pears")


async def test_points_are_exact_in_a_frame_and_a_drag_follows_its_path(worker):
    canvas = """<body style=margin:0><canvas style=display:block onclick="o.append(` ${event.x}/${event.y}`)"
        onmousemove="if (event.buttons && event.y == 50 && event.x == 90) o.append('Corner')"></canvas><p id=o>"""
    await worker.open(f'<iframe style="{PLACED};border:5px solid" src=/c></iframe>', c=canvas)
    assert "20/30" in await worker.do("click", target="125,135")
    assert "Corner 10/50" in await worker.do("drag", startTarget="115,115", endTarget="195,155;115,155")
    with pytest.raises(ToolException, match="outside the screen"):
        await worker.do("click", target="5000,10")


async def test_a_slider_is_let_go_of(worker):
    await worker.open("""<input type=range aria-label=Most onmouseup="o.append('Up to ', value)"><p id=o>""")
    assert "Up to 70" in await worker.do("type", target="Most", text="70")


async def test_a_scroll_skips_nothing_and_goes_one_screen_after_a_screenshot(worker):
    await worker.open("""<p style=height:2000px>Top<p id=lazy>…<p style=height:3000px>More<p>End<script>
        new IntersectionObserver(([one]) => one.isIntersecting && (lazy.innerText = "Reviews")).observe(lazy)
        onscroll = () => document.title = Math.ceil(scrollY / innerHeight) + " down"</script>""")
    assert "Reviews" in await worker.do("scroll")
    assert "Page: 0 down" in await worker.do("scroll", up=True)
    await worker.do("take_screenshot")
    assert "Page: 1 down" in await worker.do("scroll")
    assert "Page: 3 down" in (partway := await worker.do("scroll", screens=2)) and "further" in partway
    assert "further" not in await worker.do("scroll", screens=9)


async def test_double_and_right_clicks(worker):
    await worker.open("""<p ondblclick="this.after('Opened')"
        oncontextmenu="this.after('Menu'); return false">Notes.txt</p>""")
    assert "Opened" in await worker.do("click", target="Notes.txt", doubleClick=True)
    assert "Menu" in await worker.do("click", target="Notes.txt", button="right")


async def test_a_point_is_judged_as_the_control_that_is_there(worker):
    await worker.open(
        f'<div style=height:3000px><button style="{PLACED};top:600px" onclick="{POST}">Pay now</button></div>', x=""
    )
    assert f"{worker.ref('Pay now')} 200,650 200x100" in (await worker.do("take_screenshot"))[0]["text"]
    assert "Pay now" in (await worker.card("click", target="110,610")).title
    assert await worker.card("drag", startTarget="110,610", endTarget="120,610")
    with pytest.raises(ToolException, match="twice"):
        await worker.card("click", target="110,610", doubleClick=True)
    assert worker.posts == []
    await worker.approve("click", target="110,610")
    assert len(worker.posts) == 1
    assert worker.facts.wording == "Clicking “Pay now”"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("drag", {"startTarget": "Pears", "endTarget": "Apples"}),
        ("click", {"target": "Pears", "doubleClick": True}),
        ("click", {"target": "Pears", "button": "right"}),
    ],
)
async def test_what_a_new_way_of_acting_sends_is_held_until_approved(worker, page_of, tool, arguments):
    others = f"<script>ondblclick = oncontextmenu = () => !{POST}</script>"
    await worker.open(page_of("drag") + SORTABLE % POST + others, x="")
    assert await worker.until_asked(tool, **arguments)
    assert worker.posts == []
    await worker.approve(tool, **arguments)
    assert len(worker.posts) == 1
