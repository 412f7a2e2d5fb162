import pytest
from markdown_it import MarkdownIt

from sidekick_core.conversation.export import as_markdown
from sidekick_core.conversation.listing import list_conversations, rename_conversation
from sidekick_core.errors import SidekickError
from tests.support.model import call, error, point, say, verdict

pytestmark = pytest.mark.slow


def rendered(sidekick):
    return MarkdownIt().render(as_markdown(sidekick.conversation_id))


async def test_search_finds_what_either_side_said(model, open_sidekick):
    model.script(say("Try the Café Müller, or 東京タワー."), say("Use C++ or node.js."))
    food, code = open_sidekick(), open_sidekick()
    await food.run_turn("Where can ann@example.org eat? Pay with 4111 1111 1111 1111")
    await code.run_turn('Which "language" is best?')
    rename_conversation(code.conversation_id, "Homework")

    def found(words):
        return [conversation.id for conversation in list_conversations(words)]

    for words in ("MÜLLER", "eat café", "東京", "ann@example.org"):
        assert found(words) == [food.conversation_id], words
    for words in ("c++", "node.js", '"language"', "homework best"):
        assert found(words) == [code.conversation_id], words
    for words in ("4111", "eat language", "eat OR best", 'NEAR(" *'):
        assert found(words) == [], words
    await food.delete()
    assert found("café") == []


async def test_an_export_has_the_answer_its_verdict_and_its_sources(model, sidekick, site, pushover):
    fares = site({"/a(b)": "<title>Fares [May]</title><p>Boston to Rome costs $380 return.</p>"})
    model.script(
        call("fetch_page", url=f"{fares.url}/a(b)"),
        call("write_file", path="fare.md", content="Rome") + call("send_push_notification", text="Rome"),
        say("It is **$380**, [email_1], on [card_2]."),
    )
    model.judge = lambda _: verdict(point("A fare is given", evidence=[("step:1", "Rome costs $380")]))
    await sidekick.run_turn("Find a fare for Ann <ann@example.org>\nCard: 4111 1111 1111 1111", "A fare is given")
    assert "(waiting for approval)" in rendered(sidekick)
    await sidekick.resume(decisions=[{"type": "reject"}])

    html = rendered(sidekick)
    assert "Find a fare for Ann &lt;ann@example.org&gt;<br />" in html
    assert "It is <strong>$380</strong>, ann@example.org, on [card_2]." in html
    assert "<h3>Verdict: Met</h3>" in html
    assert "<strong>Met:</strong> A fare is given" in html
    assert "“Rome costs $380”" in html
    assert f'<a href="{fares.url}/a%28b%29">Fares [May]</a>' in html
    assert "your phone (declined)" in html
    assert "<li>fare.md</li>" in html
    assert "<h3>What happened</h3>\n<ul>\n<li>Done. File fare.md</li>\n<li>Declined. Notification: Rome</li>" in html
    assert "4111" not in html


@pytest.mark.parametrize(
    "reply",
    [
        "![x](pixel.png)",
        "<script>go()</script>",
        "```python\nunclosed",
        "<!-- open",
        "> " * 25 + "<img src=x onerror=go()>",
        "| a |\n|-|\n| b | <img src=x onerror=go()> |",
        "[x](&#106;avascript:go())",
    ],
)
async def test_a_reply_can_neither_load_anything_nor_swallow_the_verdict(model, sidekick, reply):
    model.script(say(reply))
    await sidekick.run_turn("# <img src=x> *not bold*")
    html = rendered(sidekick)
    assert "<h3>Verdict: " in html
    assert f"````text\n{reply}\n" in as_markdown(sidekick.conversation_id).replace("\n```text", "\n````text")
    assert "<p># &lt;img src=x&gt; *not bold*</p>" in html
    assert not any(tag in html for tag in ("<img", "<script", "<!--"))


async def test_a_reply_with_markup_in_a_code_block_keeps_its_markdown(model, sidekick):
    model.script(say("**Use** this:\n```html\n<img src=x>\n```"))
    await sidekick.run_turn("A tag?")
    assert "<strong>Use</strong>" in rendered(sidekick)


async def test_a_failed_turn_and_a_missing_conversation(model, sidekick):
    with pytest.raises(SidekickError, match="no such conversation"):
        as_markdown(sidekick.conversation_id)
    model.script(error(401))
    await sidekick.run_turn("Hello")
    assert "<h3>Failed</h3>" in rendered(sidekick)
