import pytest
from langchain_core.tools import ToolException

from tests.support.waiting import until

KEYS_MOVE_IT = """<script>const s = document.querySelector("[role=slider]"); s.onkeydown = ({key}) =>
    s.ariaValueNow = +s.ariaValueNow + ({ArrowRight: 10, ArrowLeft: -10, PageUp: 200, PageDown: -200}[key] ?? 0)
    </script>"""
MOUSE_MOVES_IT = """<script>const s = document.querySelector("[role=slider]"); s.onmousedown = () => {
    onmousemove = ({x}) => s.ariaValueNow = Math.min(2000, x * 5); onmouseup = () => onmousemove = null }</script>"""


async def test_suggestions_open_for_any_script(worker, page_of):
    await worker.open(page_of("suggestions_need_key"))
    for place in ("10", "Aö", "Мо", "東京", "Le"):
        assert f"Suggestion for {place}" in await worker.do("type", target="City", text=place)


async def test_suggestions_that_wait_for_the_mouse_open(worker, page_of):
    await worker.open(page_of("suggestions_need_mouse"))
    assert "Suggestion for Leeds" in await worker.do("type", target="City", text="Leeds")


async def test_a_code_fills_all_its_boxes_and_can_be_typed_again(worker, page_of):
    page = await worker.open(page_of("split_code"))
    first = page.partition("[ref=")[2].partition("]")[0]
    for code in ("481516", "234278"):
        answer = await worker.do("type", target=first, text=code)
        assert f"Page: Got {code} " in answer
        assert "moved the keyboard on" in answer


async def test_a_terminal_gets_every_key(worker):
    await worker.open("""<pre id=out onclick="keys.focus()">$ </pre>
        <textarea id=keys aria-label=Terminal style="position:absolute;left:-9999em;opacity:0;width:0;height:0"
        onkeydown="out.append(event.key); return false"></textarea>""")
    await worker.do("click", target="$")
    assert "$ ls -l" in await worker.do("type", target="Terminal", text="ls -l")


async def test_keys_stop_when_the_page_takes_the_keyboard_out_of_the_field(worker):
    await worker.open("""<input aria-label=Name oninput="pay.focus()">
        <button id=pay onclick="this.textContent = 'Paid'">Pay</button>""")
    answer = await worker.do("type", target="Name", text="A B")
    assert "“Name” now holds “A”" in answer
    assert "Paid" not in await worker.do("snapshot")


async def test_text_goes_to_the_field_that_a_click_opens_but_never_to_one_that_merely_had_the_keyboard(worker):
    await worker.open("""<input aria-label=First autofocus><input aria-label=Deaf onmousedown="return false">
        <input id=gone hidden><input aria-label=From onclick="big.hidden = false; big.focus()">
        <input id=big aria-label=Origin hidden>""")
    with pytest.raises(ToolException, match="not visible"):
        await worker.do("type", target="#gone", text="lost")
    assert "“Deaf” now holds “here”" in await worker.do("type", target="Deaf", text="here")
    answer = await worker.do("type", target="From", text="Rome")
    assert f'[ref={worker.ref("Origin")}] = "Rome"' in answer


async def test_a_line_break_is_never_a_press_of_enter(worker):
    await worker.open(
        """<textarea aria-label=Chat onkeydown="if (event.key == 'Enter') this.after('Sent')"></textarea>"""
    )
    assert "Sent" not in await worker.do("type", target="Chat", text="Hello\nthere\n")


@pytest.mark.parametrize("script", [KEYS_MOVE_IT, MOUSE_MOVES_IT], ids=["keys", "mouse"])
async def test_a_slider_shows_its_value_and_is_set(worker, page_of, script):
    assert '= "1250" (0 to 2000)' in await worker.open(page_of("aria_slider_value") + script)
    assert "“Top price” now holds “730”" in await worker.do("type", target="Top price", text=730)


async def test_a_slider_that_does_not_move_says_so_and_a_native_one_takes_the_nearest_step(worker, page_of):
    await worker.open(page_of("aria_slider_value") + "<input type=range aria-label=Rooms max=10 step=2>")
    fields = [{"target": "Rooms", "value": "7.9"}, {"target": "Top price", "value": "5"}]
    assert "“Rooms” now holds “8”.\n“Top price” now holds “1250”" in await worker.do("fill_form", fields=fields)
    await worker.do("click", target="Rooms")
    assert '= "0"' in await worker.do("press_key", key="ArrowLeft", times=5)
    with pytest.raises(ToolException, match="can be repeated"):
        await worker.do("press_key", key="Enter", times=2)


async def test_a_slider_that_saves_at_once_is_held(worker):
    await worker.open("""<input type=range aria-label=Level onchange="fetch('/x', {method: 'PUT'})">""", x="")
    assert await worker.until_asked("type", target="Level", text="9")
    assert all(request.method == "GET" for request in worker.server.received)
    await worker.approve("type", target="Level", text="9")
    await until(lambda: any(request.method == "PUT" for request in worker.server.received))


async def test_a_drag_across_a_card_field_shows_no_part_of_its_number(worker, monkeypatch):
    monkeypatch.setattr(worker.browser._page, "copied", "")
    field = "<input aria-label='%s' value=4929123456781234 style='position:fixed;left:0;top:%dpx;height:30px'>"
    await worker.open((field % ("Card number", 0)) + (field % ("Parcel", 50)).replace("4929", "7001"))
    assert "Selected: 7001" in await worker.do("drag", startTarget="3,65", endTarget="60,65")
    await worker.do("press_key", key="Control+c")
    assert "Copied:\n7001" in worker.result
    assert "4929" not in await worker.do("drag", startTarget="3,15", endTarget="60,15")


async def test_text_is_selected_copied_and_pasted_but_no_secret_is(worker, monkeypatch):
    monkeypatch.setattr(worker.browser._page, "copied", "")  # so that it is empty again for other tests
    await worker.open("""<p>Your voucher is SPRING 24 OFF until May.</p><input aria-label=Voucher>
        <input style=-webkit-text-security:disc aria-label=Key value=a1>
        <p>Write to ada@example.org</p><input type=search title=Find>""")
    assert "Selected: SPRING 24 OFF\n" in await worker.do("drag", startTarget="SPRING", endTarget="OFF")
    await worker.do("press_key", key="Control+c")
    assert worker.abilities["press_key"].outbound({"key": "Control+v"}).typed == "SPRING 24 OFF"
    await worker.click("Voucher")
    assert '= "SPRING 24 OFF"' in await worker.do("press_key", key="Control+v")

    await worker.click("Key")
    await worker.do("press_key", key="Control+a")
    with pytest.raises(ToolException, match="may be copied"):
        await worker.do("press_key", key="Control+c")
    with pytest.raises(ToolException, match="typed whole"):
        await worker.do("type", target="Key", replace="a", text="b")
    await worker.do("drag", startTarget="Write", endTarget="example.org")
    await worker.do("press_key", key="Control+c")
    await worker.click("Find")
    with pytest.raises(ToolException, match="search box"):
        await worker.do("press_key", key="Control+v")
