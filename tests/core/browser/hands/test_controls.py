"""Whatever a person can operate has a ref, a name and a state, and what they cannot see is left out."""

import re

import pytest
from langchain_core.tools import ToolException

from tests.support.http import Response

ICON = "display:inline-block;width:16px;height:16px"
PDF = Response(b"%PDF-1.4 bill", headers={"Content-Type": "application/pdf"})


def without_refs(page):
    return re.sub(r" \[ref=e\d+\]", "", page)


async def test_scripted_elements_and_icons_are_named_and_each_name_is_a_target(worker):
    page = await worker.open(f"""<style>.font::before {{ content: "\\f0e0" }}</style>
        <p>Read <span id=a>the terms</span> first.</p><div id=b tabindex=0>Row one</div>
        <i id=c class="fa fa-trash-can" style="{ICON}"></i><span id=d title=Archive style="{ICON}"></span>
        <button id=e class=font>Compose</button><button id=f aria-label='Say "hi"'>Go</button>
        <b id=i title=Unread style="{ICON}"></b><x-tag id=g></x-tag><ul id=h><li>Pens<li>Ink</ul><script>
        for (const one of [a, c, d, h]) one.addEventListener("click", () => {{}});
        addEventListener("click", ({{target}}) => document.title = "Hit " + target.closest("[id]").id);
        customElements.define("x-tag", class extends HTMLElement {{ constructor() {{ super();
          Object.assign(this.attachInternals(), {{role: "switch", ariaChecked: "true"}});
          this.attachShadow({{mode: "closed"}}).innerHTML = "Dark" }} }})</script>""")
    assert 'Read clickable "the terms" first.' in without_refs(page)
    assert 'switch "Dark" [checked]' in without_refs(page)
    names = re.findall(r'\w+ "([^"]+)" \[ref', page)
    assert names == ["the terms", "Row one", "trash can", "Archive", "Compose", "Say 'hi': Go", "Dark", "Pens", "Ink"]
    for name, element in zip(names, "abcdefghh", strict=True):
        assert f"Hit {element}" in await worker.run("click", target=name)
    assert 'img "Unread"' in page
    assert "Hit i" in await worker.do("click", target="Unread")


async def test_a_name_of_several_controls_is_refused_with_their_refs(worker):
    await worker.open(
        "<button>Edit</button><button>Edit</button><a href=/>Home</a><a href=/>Home</a>"
        "<p>Tom and Tom<button aria-label='Save [s]'></button>"
    )
    with pytest.raises(ToolException, match=r"several controls: e\d+, e\d+"):
        await worker.do("click", target="Edit")
    with pytest.raises(ToolException, match=r"part of these names: e\d+ “Save \[s\]”"):
        await worker.do("click", target="Save")
    await worker.do("click", target='link "Home"')
    with pytest.raises(ToolException, match=r"several places: \d+,\d+ to \d+,\d+ in “Tom and Tom”; \d"):
        await worker.do("click", target="Tom")


async def test_links_and_options_that_only_look_alike_are_told_apart(worker):
    await worker.open("""<p>Ann <a href=# id=drop>Drop</a><p>Bob <a href=# id=drop>Drop</a><select aria-label=Zone>
        <option>+1<option>-1<option value=il>Springfield<option value=mo>Springfield</select>""")
    for target in ("Drop", "#drop"):
        with pytest.raises(ToolException, match=r"several controls|not found"):
            await worker.do("click", target=target)
    assert "now holds “-1”" in await worker.do("select_option", target="Zone", values=["-1"])
    with pytest.raises(ToolException, match="instead: il; mo"):
        await worker.do("select_option", target="Zone", values=["Springfield"])


async def test_a_part_of_a_name_never_stands_for_the_control(worker):
    await worker.open("""<body onclick="document.title = 'Hit ' + event.target.innerText">
        <button>Close with <b>Comment</b></button><a href=#>Empty the bin</a><button><img alt=Star> all</button>
        <div style=cursor:pointer>Archive and mute</div><button aria-label="Reset everything">Reset</button>
        <label>Backup email * <input></label><select aria-label=Land><option>Chad<option>Nigeria</select>
        <p>Plain words here</p>""")
    parts = {"Comment": "Close with Comment", "bin": "Empty the bin", "Star": "Star all", "mute": "Archive and mute"}
    for part, name in (parts | {"Reset": "Reset everything", "email": "Backup email *"}).items():
        with pytest.raises(ToolException, match=f"part of these names: {worker.ref(name)} "):
            await worker.do("click", target=part)
    for tool, arguments in [
        ("type", {"target": "Backup", "text": "x"}),
        ("hover", {"target": "comment"}),
        ("drag", {"startTarget": "Plain", "endTarget": "bin"}),
        ("select_option", {"target": "Land", "values": ["Niger"]}),
    ]:
        with pytest.raises(ToolException, match=r"part of these names|Choose from: Nigeria$"):
            await worker.do(tool, **arguments)
    assert "Hit" not in await worker.do("snapshot")
    assert "“Backup email *” now holds" in await worker.do("type", target="backup email", text="x")
    assert worker.abilities["click"].wording({"target": "Plain words"}) == "Clicking “Plain words”"
    assert "Hit Plain words here" in await worker.do("click", target="Plain words")


async def test_a_control_that_was_renamed_since_it_was_read_is_not_pressed(worker):
    await worker.open("""<input aria-label=Note oninput="go.innerText = 'Close with Comment'">
        <button id=go role=switch aria-checked=false onclick="document.title = 'Closed'">Comment</button>""")
    with pytest.raises(ToolException, match="now says something else"):
        await worker.do("fill_form", fields=[{"target": "Note", "value": "x"}, {"target": "Comment", "value": True}])
    assert "Closed" not in await worker.do("snapshot")


async def test_what_cannot_be_seen_is_left_out(worker):
    hidings = [
        "position:absolute;left:-9999px",
        "height:0;overflow:hidden",
        "position:fixed;right:0;top:0;transform:translateX(100%)",
        "position:absolute;opacity:0;pointer-events:none",
        "position:absolute;width:1px;height:1px;overflow:hidden",
        "visibility:hidden",
    ]
    page = await worker.open(
        "".join(f'<div style="{hiding}"><button>Unseen</button></div>' for hiding in hidings)
        + """<details><summary>More</summary>Unseen</details>
        <div id=box style="height:40px;overflow:auto;position:relative">
        <button style="position:absolute;top:0">Scrolled away</button><p style=height:900px></div>
        <p><span style="position:absolute;left:-9999px">4 of 5 stars</span></p><script>box.scrollTop = 800</script>"""
    )
    assert "Unseen" not in page
    assert all(words in page for words in ('button "More"', 'button "Scrolled away"', "4 of 5 stars"))


async def test_fields_may_be_named_after_a_forms_own_properties(worker):
    names = ["labels", "control", "role", "title", "childNodes", "children", "id", "type", "draggable", "localName"]
    page = await worker.open(f"<form>{''.join(f'<input name={name} title={name}>' for name in names)}</form>")
    assert re.findall(r'textbox "(\w+)"', page) == names
    assert "now holds “bug”" in await worker.do("type", target="labels", text="bug")


async def test_tags_that_are_never_closed_are_read(worker):
    assert 'button "End"' in await worker.open("<div>Line" * 480 + "<button>End</button>")


async def test_a_web_components_checkbox_shows_its_state(worker, page_of):
    assert without_refs(await worker.open(page_of("shadow_checkbox_state"))).endswith('\ncheckbox "Gift wrap"')
    assert 'checkbox "Gift wrap" [checked]' in without_refs(await worker.click("Gift wrap"))


async def test_several_choices_are_made_in_a_list_that_stays_open_and_show_their_ticks(worker):
    items = "".join(
        f'<a href=#><i class=icon-check style="{ICON}"></i>{name}</a>' for name in ("bug", "docs", "urgent")
    )
    await worker.open(f"""<style>a:not(.on) i {{ visibility: hidden }}</style>
        <button onclick="list.hidden = !list.hidden">Labels</button>
        <div id=list class=menu hidden onclick="event.target.classList.toggle('on')">{items}</div>""")
    await worker.do("select_option", target="Labels", values=["bug", "urgent"])
    assert 'link "bug" [checked]|link "docs"|link "urgent" [checked]' in without_refs(await worker.do("snapshot"))
    await worker.do("select_option", target="Labels", values=["docs"])
    assert (await worker.do("snapshot")).count("[checked]") == 3


async def test_an_embedded_pdf_shows_its_address_and_is_saved_to_be_read(worker, page_of):
    others = "<embed src=/b title=Terms type=application/pdf><object data=/b aria-label=Rates></object>"
    page = await worker.open(page_of("embedded_pdf") + others, b=PDF, **{"bill.pdf": PDF})
    assert f"<{worker.server.url}/bill.pdf>" in page
    refs = re.findall(r"document (?:\"(?:Terms|Rates)\" )?\[ref=(e\d+)\]", page)
    assert len(refs) == 3
    for ref in refs:
        await worker.do("click", target=ref)
        assert [worker.sandbox.read(path) for path in worker.facts.files] == [PDF.body]


async def test_pages_in_an_object_an_embed_and_a_frame_without_scripts_are_read(worker):
    page = await worker.open(
        """<object data=/a title=Rules></object><embed src=/b type=text/html>
        <iframe sandbox srcdoc="<a href=/>Third</a>"></iframe>""",
        a="First",
        b="Second",
    )
    assert all(words in page for words in ("Rules", "First", "Second", 'link "Third"'))
