"""The kinds of page that trip up a browser tool."""

import base64
import re

import pytest
from langchain_core.tools import ToolException

from sidekick_core.errors import SidekickError
from tests.support.http import Response


async def test_frames_of_this_site_and_of_another(worker, site):
    other = site({"/": "<button onclick=\"this.textContent = 'Far pressed'\">Far</button><a href=/more>More</a>"})
    await worker.open(f'<iframe srcdoc="<input aria-label=Near>"></iframe><iframe src="{other.url}"></iframe>')
    assert f"{other.url}/more" in worker.facts.links
    assert "Far pressed" in await worker.click("Far")
    assert "“Near” now holds “hello”" in await worker.do("type", target=worker.ref("Near"), text="hello")


async def test_a_lazy_frame_is_read_once_it_is_scrolled_to(worker):
    page = await worker.open(
        "<p style=height:20000px>Top</p><iframe loading=lazy src=/map></iframe>", map="<a href=/>Map</a>"
    )
    assert "Map" not in page
    await worker.do("scroll")
    await worker.do("wait_for", text="Map")
    assert 'link "Map"' in worker.seen


async def test_shadow_dom(worker):
    await worker.open("""<div id=host></div><script>host.attachShadow({mode: "open"}).innerHTML =
        `<p>Inside</p><button onclick="this.previousSibling.textContent = 'Opened'">Details</button>`</script>""")
    assert "Opened" in await worker.click("Details")


async def test_a_native_dropdown_reports_the_value_that_stuck(worker):
    page = await worker.open("""<select aria-label=Size onchange="if (value == 'l') value = 'm'">
        <option value=s>Small<option value=m>Medium<option value=l>Large</select>""")
    assert '= "Small" (options: Small; Medium; Large)' in page
    assert "now holds “Medium”" in await worker.do("select_option", target=worker.ref("Size"), values=["large"])
    with pytest.raises(ToolException, match="Choose from: Small; Medium; Large"):
        await worker.do("select_option", target=worker.ref("Size"), values=["Huge"])


async def test_a_custom_dropdown(worker):
    await worker.open("""<div id=box role=combobox
        aria-label=Cabin tabindex=0 onclick="list.hidden = false">Economy</div>
        <ul id=list role=listbox hidden onclick="box.textContent = event.target.textContent; hidden = true">
        <li role=option>Economy<li role=option>Business</ul>""")
    answer = await worker.do("select_option", target=worker.ref("Cabin"), values=["Business"])
    assert "“Cabin” now holds “Business”" in answer


async def test_date_pickers(worker):
    await worker.open("""<input type=date aria-label=Out>
        <input id=back readonly aria-label=Back onclick="days.hidden = false">
        <table id=days role=grid hidden onclick="back.value = event.target.textContent + ' May'; hidden = true">
        <tr><td>13<td>14</table>""")
    with pytest.raises(ToolException, match="2027-03-31"):
        await worker.do("type", target=worker.ref("Out"), text="4 May")
    assert "now holds “2027-05-04”" in await worker.do("type", target=worker.ref("Out"), text="2027-05-04")
    await worker.click("Back")
    assert '= "14 May"' in await worker.click("14")


async def test_autocomplete_that_waits_for_keys_and_then_a_server(worker):
    await worker.open(
        """<input id=to aria-label=To><ul id=list
        role=listbox onclick="to.value = event.target.textContent"></ul><script>
        let wait; to.onkeyup = () => { clearTimeout(wait); wait = setTimeout(async () =>
          list.innerHTML = await (await fetch("/places?q=" + to.value)).text(), 300) }</script>""",
        places=lambda request: f"<li role=option>{request.query['q']}don Heathrow",
    )
    await worker.do("type", target=worker.ref("To"), text="Lon")
    assert '= "London Heathrow"' in await worker.click("London Heathrow")


async def test_a_form_is_filled_in_one_call(worker):
    await worker.open("""<form><input aria-label=Name maxlength=3>
        <select aria-label=Seat><option>Aisle<option>Window</select>
        <label style="position:relative"><input type=checkbox style="opacity:0">
        <span style="position:absolute;inset:0"></span>Meal</label></form>""")
    values = {"Name": "Adam", "Seat": "Window", "Meal": True}
    answer = await worker.do("fill_form", fields=[{"target": worker.ref(k), "value": v} for k, v in values.items()])
    for stuck in ("“Name” now holds “Ada”", "“Seat” now holds “Window”", "“Meal” is now checked"):
        assert stuck in answer


async def test_a_dialog_is_reported_and_answered(worker):
    await worker.open("<button onclick=\"alert('Sold out'); this.textContent = 'Sorry'\">Check</button>")
    assert "“Sold out”" in await worker.click("Check")
    assert "browser_handle_dialog" in await worker.do("snapshot")
    with pytest.raises(ToolException, match="browser_handle_dialog"):
        await worker.click("Check")
    assert "Sorry" in await worker.do("handle_dialog", accept=True)


async def test_a_new_tab_is_followed_and_refs_stay_with_their_tab(worker):
    await worker.open("<a href=/b target=_blank>Other</a>", b="<button onclick=\"this.textContent='Hit'\">B</button>")
    answer = await worker.click("Other")
    assert "A new tab opened" in answer
    with pytest.raises(ToolException, match="not on the current page"):
        await worker.click("Other")
    assert "Hit" in await worker.click("B")
    assert 'link "Other"' in await worker.do("tabs", action="select", index=0)
    assert "Tabs:" not in await worker.do("tabs", action="close", index=1)
    assert 'button "B"' in await worker.do("tabs", action="new", url=worker.server.url + "/b")
    assert 'link "Other"' in await worker.do("tabs", action="close")
    with pytest.raises(ToolException, match="only tab"):
        await worker.do("tabs", action="close")


async def test_endless_scrolling_returns_only_the_new_rows(worker):
    await worker.open(
        """<ul id=list></ul><p id=end>…</p><script>let page = 0; new IntersectionObserver(async ([seen]) => {
        if (seen.isIntersecting) list.insertAdjacentHTML("beforeend",
          await (await fetch("/rows?page=" + page++)).text())
        }).observe(end)</script>""",
        rows=lambda request: "".join(f"<li style=height:99px>Story {request.query['page']}.{n}" for n in range(30)),
    )
    for page in (1, 2):
        answer = await worker.do("scroll")
        assert f"New: Story {page}.29" in answer
        assert "Story 0.5" not in answer


async def test_stale_refs_never_land_on_another_control(worker):
    await worker.open(
        "<button onclick=this.remove()>Once</button><a href=/b>On</a>", b="<button>One</button><button>Two</button>"
    )
    await worker.click("Once")
    with pytest.raises(ToolException, match="no longer on the page"):
        await worker.click("Once")
    await worker.click("On")
    with pytest.raises(ToolException, match="fresh refs"):
        await worker.click("On")
    assert 'link "On"' in await worker.do("navigate_back")


async def test_hovering_and_clicking_by_text(worker):
    await worker.open("""<a href=# onmouseover="menu.hidden = false">Shop</a>
        <div id=menu hidden onclick="this.textContent = 'Pens shown'">Pens</div>""")
    assert "Pens" in await worker.do("hover", target=worker.ref("Shop"))
    assert "Pens shown" in await worker.do("click", target="Pens")


async def test_waiting_for_text(worker):
    await worker.open("<button onclick=\"setTimeout(() => this.after('Ready'), 1600)\">Start</button>")
    await worker.click("Start")
    assert "Ready" in await worker.do("wait_for", text="ready")
    assert "did not appear" in await worker.do("wait_for", text="Never", time=0.1)


async def test_downloads_land_in_the_sandbox(own_worker, monkeypatch):
    worker = own_worker()  # in which no other test has signed in
    named = {"Content-Disposition": 'attachment; filename="../fares.csv"'}
    await worker.open("<a href=/get>Fares</a>", get=Response("a,b", headers=named))
    answer = await worker.click("Fares")
    [path] = worker.facts.files
    assert path.startswith("downloads/")
    assert f"Downloaded {path}" in answer
    assert worker.sandbox.read(path) == b"a,b"
    assert worker.sandbox.origin_of(path, b"a,b") == ""  # this site is on the user's own network
    monkeypatch.setattr("sidekick_core.browser.reading.page.allowed_hosts", lambda _: set())
    worker.sandbox.delete(path)
    assert "Downloaded" in await worker.do("navigate", url=worker.server.url + "/get")
    assert worker.sandbox.origin_of(path, b"a,b") == "web"


async def test_a_pdf_is_saved_since_its_viewer_has_no_text(worker):
    await worker.open(
        "<a href=/bill>Bill</a>", bill=Response(b"%PDF-1.4 bill", headers={"Content-Type": "application/pdf"})
    )
    await worker.click("Bill")
    assert [worker.sandbox.read(path) for path in worker.facts.files] == [b"%PDF-1.4 bill"]


async def test_an_upload_asks_and_comes_only_from_the_sandbox_or_a_granted_folder(worker, granted):
    worker.sandbox.write("cv.txt", b"Baker")
    await worker.open(
        "<input type=file aria-label=CV onchange=\"fetch('/cv', {method: 'POST', body: files[0]})\">", cv=""
    )
    assert "browser_file_upload" in await worker.click("CV")
    with pytest.raises(SidekickError, match="outside the sandbox"):
        await worker.card("file_upload", paths=["../.env"])
    card = await worker.card("file_upload", paths=["cv.txt"])
    assert ("File", "cv.txt (5 B)") in card.details
    worker.sandbox.write("cv.txt", b"Miner")
    assert (await worker.card("file_upload", paths=["cv.txt"])).fingerprint != card.fingerprint
    assert worker.posts == []
    await worker.card("file_upload", paths=(paths := [worker.sandbox.move("cv.txt", str(granted / "cv.txt"))]))
    await worker.run("file_upload", paths=paths)
    assert [request.body for request in worker.posts] == [b"Miner"]


async def test_a_screenshot_is_an_image_block(worker):
    await worker.open("<canvas></canvas>")
    _, image = await worker.do("take_screenshot")
    assert base64.b64decode(image["base64"]).startswith(b"\xff\xd8")
    assert worker.facts.saw_image


async def test_a_form_reads_once_and_says_what_is_ticked_and_chosen(worker):
    (worker.sandbox.root / "cv.txt").write_text("Baker", encoding="utf-8")
    page = await worker.open("""<label>Your CV <input type=file></label><input type=file>
        <label><input type=checkbox checked> Keep me posted (£1)</label><label>Quantity <input type=number></label>
        <fieldset><label><input type=radio> Express, <b>next day</b> (£7.95)</label></fieldset>""")
    assert [page.count(words) for words in ("Your CV", "Keep me", "Quantity", "Express", "file input")] == [
        1,
        1,
        1,
        1,
        2,
    ]
    unticked = await worker.do("fill_form", fields=[{"target": "Keep me posted (£1)", "value": "false"}])
    assert "“Keep me posted (£1)” is now unchecked." in unticked
    await worker.click("Your CV")
    assert re.search(r'file input "Your CV" \S+ = "cv.txt"', await worker.run("file_upload", paths=["cv.txt"]))


async def test_typing_finds_a_field_or_an_editor_by_its_label_and_says_to_click_a_read_only_one(worker):
    await worker.open("""<input aria-label=Search><button>Search</button><label>Check-in <input readonly></label>
        <div contenteditable data-placeholder='Cover letter' style='height:80px'><p><br></p></div>""")
    assert "now holds “ink”" in await worker.do("type", target="Search", text="ink")
    assert "now holds “Dear all”" in await worker.do("type", target="Cover letter", text="Dear all")
    with pytest.raises(ToolException, match="Click it"):
        await worker.do("type", target="Check-in", text="12 Jan")


@pytest.mark.parametrize(
    "hiding", ["display:none", "visibility:hidden", "position:absolute;opacity:0;width:0;height:0"]
)
async def test_a_box_that_is_drawn_by_its_label_shows_its_state(worker, hiding):
    page = await worker.open(f"""<style>input {{ {hiding} }}</style>
        <p><label><input type=checkbox checked>Insurance</label>
        <p><input type=radio name=s id=s checked><label for=s>Small</label>
        <input type=radio name=s id=m><label for=m>Medium</label>""")
    assert f'checkbox "Insurance" [ref={worker.ref("Insurance")}] [checked]' in page
    await worker.click("Medium")
    await worker.do("fill_form", fields=[{"target": "Insurance", "value": "false"}])
    page = await worker.do("snapshot")
    assert f'radio "Medium" [ref={worker.ref("Medium")}] [checked]' in page
    assert page.count("[checked]") == 1
