"""Editing in place. What an editor holds is checked through its own API."""

import json
import re

import pytest
from langchain_core.tools import ToolException

from tests.core.browser.hands.libraries import MODULES, Libraries, import_map

WIKI = '== Rota ==\n^ Week ^ Who   ^\n| 1    | Tom   |\n| 2    | Maria |\n\n  - Say "hello"\n    * Tom again\n'
CODE = "def water(beds):\n" + "".join(f"    bed({n})\n" for n in range(150)) + "    return [1]"
RICH = "<p>Dear <strong>Tom</strong>, see the <a href='/rota'>rota</a>.</p><p>We meet on Monday.</p>"
MONACO = """<button id=hide>Bundle</button><script src=/monaco-editor/min/vs/loader.js></script><script>
    require.config({paths: {vs: "/monaco-editor/min/vs"}});
    require(["vs/editor/editor.main"], () => { const e = monaco.editor.create(box, {value: start, language: "python"});
      hide.onclick = () => { e.setValue(start); window.monaco = undefined };
      ready(() => e.getValue()) })</script>"""
CODE_EDITORS = {
    "CodeMirror 5": """<link rel=stylesheet href=/codemirror5/lib/codemirror.css>
        <script src=/codemirror5/lib/codemirror.js></script>
        <script src=/codemirror5/addon/edit/closebrackets.js></script>
        <script>const e = CodeMirror(box, {value: start, autoCloseBrackets: true});
        ready(() => e.getValue())</script>""",
    "CodeMirror 6": f"""<script type=importmap>{import_map()}</script><script type=module>
        import {{EditorView, basicSetup}} from "codemirror";
        const e = new EditorView({{doc: start, extensions: [basicSetup], parent: box}});
        ready(() => e.state.doc.toString())</script>""",
    "Monaco": MONACO,
    "Ace": """<script src=/ace-builds/src-min/ace.js></script>
        <script>const e = ace.edit(box, {value: start}); ready(() => e.getValue())</script>""",
}
RICH_EDITORS = {
    "TinyMCE": """<script src=/tinymce/tinymce.min.js></script><script>box.innerHTML = start;
        tinymce.init({target: box, license_key: "gpl", convert_urls: false, entity_encoding: "raw"})
        .then(([e]) => ready(() => e.getContent()))
        </script>""",
    "Quill": """<link rel=stylesheet href=/quill/dist/quill.snow.css><script src=/quill/dist/quill.js></script>
        <script>box.innerHTML = start; const e = new Quill(box, {theme: "snow"}); ready(() => e.getSemanticHTML())
        </script>""",
}


class Editor:
    def __init__(self, worker, site):
        if not MODULES.is_dir():
            pytest.skip("No editors: run `uv run python -m tests.core.browser.hands.libraries`.")
        self.worker, self.server = worker, site(Libraries({"/held": ""}))

    async def open(self, script, start):
        self.server.routes["/"] = f"""<!doctype html><button id=show hidden>Show</button>
            <div id=box style="height:300px"></div><script>const start = {json.dumps(start)};
            const ready = read => {{ show.hidden = false;
              show.onclick = () => fetch("/held?text=" + encodeURIComponent(read())) }}</script>{script}"""
        if "Show" not in (page := await self.worker.do("navigate", url=self.server.url)):
            await self.worker.do("wait_for", text="Show")
            page = await self.worker.do("snapshot")
        [self.ref] = re.findall(r'textbox "[^"]+" \[ref=(e\d+)\]', page)
        return page

    async def type(self, **arguments):
        return await self.worker.do("type", target=self.ref, **arguments)

    async def held(self):
        await self.worker.do("click", target="Show")
        return [one.query.get("text", "") for one in self.server.received if one.path == "/held"][-1]


@pytest.mark.parametrize("name", CODE_EDITORS)
async def test_a_code_editor_is_read_changed_in_place_and_retyped(worker, site, name):
    editor = Editor(worker, site)
    assert f'= """\n{CODE}\n"""' in await editor.open(CODE_EDITORS[name], CODE)
    await change_and_retype(editor)
    if name == "Monaco":  # which a bundler hides from other scripts
        page = await worker.do("click", target="Bundle")
        assert "    bed(1)\n" in page
        assert "only the lines in view" in page
        await change_and_retype(editor)


async def change_and_retype(editor):
    assert "exactly what was asked" in await editor.type(replace="return [1]", text="if (beds):\n  return {")
    assert await editor.held() == CODE.replace("return [1]", "if (beds):\n  return {")
    assert "now holds “x = (1”" in await editor.type(text="x = (1")
    assert await editor.held() == "x = (1"


@pytest.mark.parametrize("name", RICH_EDITORS)
async def test_a_rich_editor_keeps_its_formatting_around_a_change(worker, site, name):
    editor = Editor(worker, site)

    async def held():
        return re.sub(r' (rel|target)="[^"]*"|\n', "", (await editor.held()).replace("&nbsp;", " ")).replace('"', "'")

    assert '= """\nDear Tom, see the rota.\nWe meet on Monday.\n"""' in await editor.open(RICH_EDITORS[name], RICH)
    assert "exactly what was asked" in await editor.type(replace="Dear Tom, see", text="Dear Ines, see")
    await editor.type(replace="Monday.", text="Monday.\n1. Bring gloves")
    assert await held() == RICH.replace("Tom", "Ines") + "<p>1. Bring gloves</p>"
    assert "exactly what was asked" in await editor.type(text="Hello\n\nMalmö")
    assert re.sub("<.*?>", "|", await held()).replace("|", " ").split() == ["Hello", "Malmö"]


async def test_a_text_area_is_shown_exactly_and_one_passage_of_it_changes(worker):
    page = await worker.open(f"<textarea aria-label=Page rows=9 cols=40>{WIKI}</textarea>")
    assert f'= """\n{WIKI}\n"""' in page
    for passage, fault in [("Tom", "more than once"), ("| 1 | Tom |", "does not hold")]:
        with pytest.raises(ToolException, match=fault):
            await worker.do("type", target="Page", replace=passage, text="Ines")
    await worker.do("type", target="Page", replace="| Tom   |\r\n| 2", text="| Ines  |\r\n| 2")
    await worker.do("type", target="Page", replace='  - Say "hello"\n', text="")
    wanted = WIKI.replace("Tom   |", "Ines  |").replace('  - Say "hello"\n', "")
    assert f'= """\n{wanted}\n"""' in await worker.do("snapshot")


async def test_a_long_text_that_was_cut_short_is_not_called_typed(worker):
    await worker.open("<textarea aria-label=Note maxlength=250></textarea>")
    assert "differs from what was asked" in await worker.do("type", target="Note", text="word " * 60)


async def test_an_editor_in_a_frame_is_a_text_box(worker, page_of):
    assert re.search(r'textbox "Message" \S+ = "Old words"', await worker.open(page_of("iframe_editor")))
    assert "“Message” now holds “New words”" in await worker.do("type", target="Message", text="New words")


async def test_an_unknown_editor_is_not_said_to_hold_what_was_typed(worker, page_of):
    await worker.open(page_of("code_editor_replace"))
    answer = await worker.do("type", target="Notes", text="new")
    assert "not replaced" in answer
    assert "now holds" not in answer
    assert "newold text" in answer
