import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool

from sidekick_core.conversation import journal
from sidekick_core.conversation.journal import Journal
from sidekick_core.models import tracing
from sidekick_core.privacy.vault import redact
from tests.support.http import Server
from tests.support.model import KEY, call, say

CARD, ADDRESS = "4242 4242 4242 4242", "ada@example.org"
FORM = '<form method="post"><input aria-label="Email"><input aria-label="Card number"></form>'


def stored_bytes(tmp_path):
    return b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())


def placeholder(request, kind):
    return re.search(rf"\[{kind}_\d+\]", request.user_text)[0]


@pytest.mark.parametrize(
    "card",
    [
        "4111111111111111",
        "4111-1111-1111-1111",
        "4111.1111.1111.1111",
        "4111\u00a01111\u00a01111\u00a01111",
        "4111%201111%201111%201111",
        "3782 822463 10005",
        "3056 930902 5904",
        "4111 1111\n1111 1111",
        "6011 0009 9013 9424 009",
        "2223 0031 2200 3222",
        "3566002020360505",
    ],
)
@pytest.mark.parametrize("context", ["{}", "Since 2024 {} is mine.", "card={}&cvc=1", "カード{}です", "Mine:\\n{}"])
def test_cards_are_found(card, context):
    assert redact(context.format(card)) in (context.format("[card]"), context.format("[card] 009"))


@pytest.mark.parametrize(
    "text",
    [
        "logo@2x.png",
        "CSC 101",
        "CVC Capital raised 500 million",
        "logo@2x.min.png",
        "https://unpkg.com/react@18.2.0/index.js",
        "https://medium.com/@someone",
        "Order number: 4111111111111111",
        "Parcel 9400111899223197428490 and 1234567812345670",
        "4111111111111112",
        "0.4111111111111111",
        "DE89 3704 0044 0532 0130 00",
        "112-4111111-1111111",
        "2019 2020 2021 2022 2023",
        "4148.666666666667",
        "+4222222222222",
        "4111\t1111\t1111\t1111",
    ],
)
def test_other_things_pass(text):
    assert Journal().vault.mask(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Sam <sam.o'neil+jobs@mail.example.co.uk>.", "Sam <[email]>."),
        ("'ada@example.org'", "'[email]'"),
        ("?to=ada%40example.org&x=1", "?to=[email]&x=1"),
        ("**ada\\_l@example.org**", "**[email]**"),
        ('"To:\\nada@example.org"', '"To:\\n[email]"'),
        ("Visa 4222222222222", "Visa [card]"),
        ("jörg@bücher.de", "[email]"),
        ("連絡はada@example.orgまで", "連絡は[email]まで"),
    ],
)
def test_addresses_are_found(text, masked):
    assert redact(text) == masked


def test_masking_can_be_undone_and_repeated():
    vault = Journal().vault

    @given(st.lists(st.sampled_from([ADDRESS, "b@c.de", CARD]) | st.text("ab 1.@-\n<", max_size=12)).map(" | ".join))
    def check(text):
        masked = vault.mask(text)
        assert ADDRESS not in masked and CARD not in masked
        assert vault.mask(masked) == masked and vault.reveal(masked) == text

    check()
    assert vault.mask("ADA@example.org 4242424242424242") == vault.mask(f"{ADDRESS} {CARD}")


async def test_what_the_model_writes_reaches_the_file_unchanged(model, sidekick, sandbox_dir, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    content = (
        'print("To:\\nbob@example.org", Q@K.transpose, q@k.transpose, hand[card_9]) # postgres ?e=bob%40example.org'
    )
    model.script(call("write_file", path="a.py", content=content), say("Done."))
    await sidekick.run_turn("Write it", "", [])
    assert (sandbox_dir / "a.py").read_text(encoding="utf-8") == content


async def test_a_placeholder_in_a_url_stays_masked_for_your_own_tool(model, open_sidekick):
    got = []

    @tool
    def post(url: str, to: str) -> str:
        """Post."""
        got.extend([url, to])
        return "Posted."

    post.metadata = {"approval": False}
    model.script(call("post", url="https://example.com/?e=[email_1]", to="[email_1]"), say("Done."))
    await open_sidekick(tools=[post]).run_turn(f"Post to {ADDRESS}", "", [])
    assert got == ["https://example.com/?e=[email_1]", ADDRESS]


async def test_a_key_that_the_service_repeats_is_not_stored(model, sidekick, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-0123456789")
    await sidekick.run_turn("Hello", "", [])
    assert sidekick.status == "failed" and b"sk-wrong" not in stored_bytes(tmp_path)


async def test_no_model_or_store_gets_a_planted_secret(
    api, model, site, serper, sidekick, sandbox_dir, tmp_path, monkeypatch
):
    monkeypatch.setenv("SIDEKICK_CONTEXT_TOKENS", "5000")
    page = site({"/": "<h1>Contact</h1><p>Write to page@example.net or pay 5555 5555 5555 4444.</p>"})
    (sandbox_dir / "notes.txt").write_text(f"file@example.net 3782 822463 10005 {KEY}", encoding="utf-8")
    model.script(
        lambda r: call("fetch_page", url=page.url) + call("web_search", query=placeholder(r, "email")),
        lambda r: call("write_file", path="out.txt", content=f"{placeholder(r, 'email')} {placeholder(r, 'card')}"),
        say("Thinking. " * 400) + call("read_file", path="notes.txt"),
        lambda r: say(f"Saved {placeholder(r, 'email')} to out.txt."),
    )
    history = await sidekick.run_turn(f"Save {ADDRESS} and {CARD}", f"out.txt has {ADDRESS}", [])
    await sidekick.suggest_criteria(f"Mail {ADDRESS}")

    assert history[-2]["content"] == f"Saved {ADDRESS} to out.txt." and history[-1]["status"] == "met"
    assert (sandbox_dir / "out.txt").read_text(encoding="utf-8") == f"{ADDRESS} {CARD}"
    assert sum(request.role == "other" for request in model.requests) >= 2  # the summariser and the suggestion
    sent = " ".join([*(request.text for request in model.requests), *serper.queries])
    assert not re.search(rf"@example|4242.?4242|5555.?5555|822463|{KEY}", sent)
    assert not re.search(rf"4242.?4242|5555.?5555|822463|{KEY}".encode(), stored_bytes(tmp_path))


async def test_a_form_gets_the_real_values_and_the_card_needs_approval(model, site, chromium, sidekick, tmp_path):
    typed = []
    script = "<script>oninput = e => fetch('/typed', {method: 'POST', body: e.target.value})</script>"
    shop = site({"/": FORM + script, "/typed": lambda request: typed.append(request.body.decode()) or ""})

    def fill(label, kind):
        def step(request):
            target = re.search(rf'"{label}".*?\[ref=(\w+)\]', request.results[0])[1]
            return call("browser_type", target=target, text=placeholder(request, kind))

        return step

    model.script(
        call("browser_navigate", url=shop.url), fill("Email", "email"), fill("Card number", "card"), say("Done.")
    )
    await sidekick.run_turn(f"Sign me up with {ADDRESS} and {CARD}", "", [])
    assert ADDRESS in typed and not any("4242" in text for text in typed)
    assert sidekick.pending[0]["approval"].kind == "card"
    await sidekick.resume()
    assert CARD.replace(" ", "") in typed
    assert not re.search(rb"4242.?4242", stored_bytes(tmp_path) + b"".join(request.raw for request in model.requests))


async def test_after_a_restart_the_address_is_known_and_the_card_is_asked_for(model, open_sidekick, sandbox_dir):
    first = open_sidekick()
    await first.run_turn(f"Keep {ADDRESS} and {CARD}", "", [])
    journal.vault_of.cache_clear()
    model.script(
        lambda r: (
            call("write_file", path="a.txt", content=placeholder(r, "email"))
            + call("write_file", path="b.txt", content=placeholder(r, "card"))
        ),
        say("Please give the card again."),
    )
    await open_sidekick(first.conversation_id).run_turn("Write them down", "", [])
    assert [(path.name, path.read_text(encoding="utf-8")) for path in sandbox_dir.iterdir()] == [("a.txt", ADDRESS)]
    assert "Ask the user" in model.worker_requests[-1].last_result


@pytest.mark.parametrize("switched_on", [True, False])
async def test_traces_go_out_only_when_asked_for_and_hold_no_secret(model, sidekick, tmp_path, switched_on):
    with Server({"/info": {}, "/runs/batch": {}, "/runs/multipart": {}}) as langsmith:
        lines = f"LANGSMITH_TRACING={switched_on}\nLANGSMITH_API_KEY=lsv2-test-key\nLANGSMITH_ENDPOINT={langsmith.url}"
        (tmp_path / ".env").write_text(lines, encoding="utf-8")
        model.script(
            lambda r: call("write_file", path="a.txt", content=f"{placeholder(r, 'email')} {placeholder(r, 'card')}"),
            call("read_file", path="a.txt"),
            say("Done."),
        )
        await sidekick.run_turn(f"Keep {ADDRESS} and {CARD}", "", [])
        if switched_on:
            tracing._client(langsmith.url, "lsv2-test-key", "").flush()
        traced = b"".join(request.body for request in langsmith.received)
    assert (b"write_file" in traced) is switched_on
    assert not re.search(rf"ada@|4242.?4242|{KEY}".encode(), traced)


def test_an_address_in_a_files_name_is_masked():
    assert redact("payslip ann@example.org.pdf") == "payslip [email].pdf"


def test_no_value_turns_back_inside_a_link_but_one_beside_it_does():
    vault = Journal().vault
    vault.mask("ada@example.org")
    for reveal in (vault.reveal, vault.reveal_for_use):
        assert reveal("See https://x.example/?e=[email_1]") == "See https://x.example/?e=[email_1]"
        assert reveal("Ada,https://x.example/,[email_1]") == "Ada,https://x.example/,ada@example.org"


def test_a_trace_hides_a_known_card_under_any_label():
    Journal().vault.mask("3782 822463 10005")
    assert redact("Booking reference: 378282246310005") == "Booking reference: [card]"


async def test_an_address_can_be_chosen_from_a_list(model, sidekick, site, chromium):
    url = site({"/": "<select id=from><option>bo@example.org<option>ada@example.org</select>"}).url
    choice = call("browser_select_option", target="#from", values=["[email_1]"])
    model.script(call("browser_navigate", url=url), choice, say("Chosen."))
    await sidekick.run_turn("Choose ada@example.org")
    assert "now holds “[email_1]”" in model.worker_requests[-1].last_result


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("{} 12/29 123.", "[card] [card_mm]/[card_yy] [card_code]."),
        (
            "{}, gültig bis 03/2030, Prüfziffer: 9876",
            "[card], gültig bis [card_mm]/20[card_yy], Prüfziffer: [card_code]",
        ),
        ("Expiry 1/31\nCVC 042\nNumber {}", "Expiry [card_mm]/[card_yy]\nCVC [card_code]\nNumber [card]"),
        ("My CVV is 737", "My CVV is [card_code]"),
        ("Pay 250 with {} by 12/30/2026, at most 300.50", "Pay 250 with [card] by 12/30/2026, at most 300.50"),
    ],
)
def test_a_cards_code_and_expiry_are_found(text, masked):
    assert redact(text.format(CARD)) == masked


async def test_a_cards_code_reaches_its_tool_but_no_model_or_store(model, open_sidekick, tmp_path):
    got = []

    @tool
    def pay(expiry: str, code: str) -> str:
        """Pay."""
        got.extend([expiry, code])
        return f"Paid with {code}."

    model.script(call("pay", expiry="[card_mm_2]/20[card_yy_3]", code="[card_code_4]"), say("Paid."))
    sidekick = open_sidekick(tools=[pay])
    await sidekick.run_turn(f"Pay with {CARD} 11/31 7395")
    assert ("Code", "7395") in sidekick.pending[0]["approval"].details
    await sidekick.resume()
    assert got == ["11/2031", "7395"]
    everything = stored_bytes(tmp_path) + b"".join(request.raw for request in model.requests)
    assert not re.search(rb"[ \"]7395[.\"\\]|11/(20)?31", everything)


async def test_a_model_can_tell_a_look_alike_and_whose_an_address_is(model, sidekick, sandbox_dir):
    (sandbox_dir / "senders.txt").write_text("nadia.moreau@atlas.example\nit@atlas.example\nhr@аtlas.example", "utf-8")
    model.script(call("read_file", path="senders.txt"), say("It is [email_1]."))
    await sidekick.run_turn("Which is Nadia's?")
    legend = "at atlas.example: [email_1] (has “nadia” before the @), [email_2]; at xn--tlas-43d.example: [email_3]"
    assert legend in model.worker_requests[-1].last_result
    assert "moreau" not in "".join(request.text for request in model.requests)
