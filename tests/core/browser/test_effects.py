"""What a step is recorded to have changed, and what is never done twice."""

import pytest
from langchain_core.tools import ToolException

from sidekick_core.abilities import OutcomeUnknown
from tests.core.browser.worker import until
from tests.support.http import Response

SEND = "<script>const send = (method, path) => fetch(path, {method, body: 'n=1'})</script>"
FORM = "<form method=post action=/x>{}<button id=it>{}</button></form>"
CLICK = [{"type": "down", "x": 20, "y": 18, "count": 1}, {"type": "up", "count": 1}]


def button(name, script):
    return f'<button id=it onclick="{script}">{name}</button>{SEND}'


async def approve(worker, tool="click", **args):
    [card] = await worker.approve(tool, **(args or {"target": "#it"}))
    return card


def changes(worker):
    return [f"{one.method} {one.path}" for one in worker.server.received if one.method != "GET"]


@pytest.mark.parametrize(
    ("html", "action"),
    [
        (FORM.format("", "Place order"), "pay"),
        ("<p>Total 5 €" + button("Tilaa", "send('POST', '/x')"), "pay"),
        ("<p>Yhteensä 5 €" + button("Tilaa", "send('POST', '/x')"), "submit"),
        ("<p>Total 5 €" + FORM.format("<input value=Ada>", "Continue"), "change"),
        ("<p>Total 5 €<p>Payment method: saved card" + FORM.format("<input value=Ada>", "Continue"), "pay"),
        (FORM.format("<textarea>Hi</textarea>", "Comment"), "send"),
        (button("Tilaa", "send('DELETE', '/x')"), "delete"),
        (FORM.format("", "Vote"), "submit"),
        (FORM.format("<textarea>Rota</textarea>", "Save"), "change"),
        (button("Pin", "send('PUT', '/x')"), "change"),
    ],
)
async def test_an_approved_step_has_its_cards_effect(worker, html, action):
    await worker.open(f"<meta charset=utf-8>{html}", x="Done")
    card = await approve(worker)
    assert (card.effect.kind, card.effect.action, card.effect.target) == ("web", action, worker.server.host)
    assert [(effect.action, effect.target) for effect in worker.facts.effects] == [(action, worker.server.host)]
    assert card.kind == ("app" if action == "change" else "browser")


async def test_only_a_basket_is_an_effect_without_a_card(worker):
    banner = "<div role=dialog>We use cookies <button onclick=\"send('POST', '/consent')\">Accept all</button></div>"
    await worker.open(button("Add to basket", "send('POST', '/cart/add')") + banner, consent="", **{"cart/add": ""})
    await worker.click("Accept all")
    assert worker.facts.effects == []
    await worker.click("Add to basket")
    assert [effect.action for effect in worker.facts.effects] == ["basket"]
    assert changes(worker) == ["POST /consent", "POST /cart/add"]
    await worker.open(FORM.format("<input aria-label=Quantity>", "Add to basket"))
    await worker.do("type", target="Quantity", text="2")
    assert worker.facts.effects == []


@pytest.mark.parametrize(
    ("html", "answer", "fault"),
    [
        (FORM.format("", "Pay"), Response("Card declined", 402), ToolException),
        (FORM.format("", "Pay"), Response("Oops", 502), OutcomeUnknown),
        (button("Pay", "send('POST', '/x')"), {"errors": ["Sold out"]}, ToolException),
        (FORM.format("", "Pay"), FORM.format("<p class=errorlist>Enter a postcode</p>", "Pay"), ToolException),
        (FORM.format("<input required>", "Pay"), "Paid", ToolException),
    ],
)
async def test_what_the_site_did_not_accept_is_not_done(worker, html, answer, fault):
    await worker.open(html, x=answer)
    with pytest.raises(fault, match="Page: "):
        await approve(worker)


async def test_a_control_that_only_opens_a_question_has_no_effect_until_that_is_answered(worker):
    await worker.open(button("Delete", "confirm('Sure?') && send('POST', '/x')"), x="")
    await approve(worker)
    assert worker.facts.effects == []
    await worker.do("handle_dialog", accept=True)
    assert [effect.action for effect in worker.facts.effects] == ["delete"]


@pytest.mark.parametrize("name", ["Tilaa", "Load more"])
async def test_a_harmless_word_in_an_address_excuses_nothing(worker, name):
    requests = ["DELETE /privacy/account", "POST /privacy/delete-account", "POST /cart/finalize", "PUT /cookies/plan"]
    requests += ["POST /account/details", "POST /time/log", "POST /api/token"] * (name == "Tilaa")
    await worker.open(button(name, ";".join("send('{}', '{}')".format(*one.split()) for one in requests)))
    assert await worker.until_asked("click", target=name)
    assert changes(worker) == []


async def test_a_field_that_saves_as_one_types_is_held(worker):
    await worker.open(f"<input id=it aria-label=Nickname oninput=\"send('PATCH', '/me')\">{SEND}", me="")
    assert await worker.until_asked("type", target="#it", text="7")
    assert changes(worker) == []


@pytest.mark.parametrize(("extra", "asks"), [("", False), ("<p>Total $5.00", True)])
async def test_a_checkouts_step_asks_only_where_it_could_be_the_last(worker, extra, asks):
    step = f"{extra}<form method=post><input name=email type=email value=a@b.example><button>Continue</button></form>"
    await worker.open("", checkout=step)
    await worker.do("navigate", url=f"{worker.server.url}/checkout")
    assert bool(await worker.card("click", target="Continue")) == asks
    await worker.run("click", target="Continue")
    assert changes(worker) == ["POST /checkout"]


async def test_what_the_user_did_by_hand_is_not_done_again_on_approval(worker):
    await worker.open(button("Place order", "send('POST', '/x')"), x="")
    assert await worker.card("click", target="#it")
    await worker.browser.by_hand(CLICK)
    await until(lambda: worker.posts)
    with pytest.raises(ToolException, match="Not carried out"):
        await worker.card("click", target="#it")
    await worker.do("snapshot")
    assert [(one.action, one.content) for one in worker.facts.effects] == [("pay", "By hand: “Place order”")]
    assert "does it twice" in (await worker.card("click", target="#it")).warnings[0]
    assert changes(worker) == ["POST /x"]


POST = "<script>const post = (path, body) => fetch(path, {method: 'POST', body: JSON.stringify(body)})</script>"


async def test_a_records_own_fields_make_no_query_or_report_of_a_change(worker):
    scripts = [
        "post('/diary', {events: [{title: 'Dentist'}]})",
        "post('/offers/7/accept-quote', {})",
        "post('/tasks/7', {done: true, sort_order: 3})",
    ]
    await worker.open("".join(f'<button onclick="{one}">Hyvä {n}</button>' for n, one in enumerate(scripts)) + POST)
    for number in range(len(scripts)):
        assert await worker.until_asked("click", target=f"Hyvä {number}")
        await worker.decline()
        await worker.do("navigate", url=worker.server.url)
    assert changes(worker) == []


async def test_a_field_in_a_form_that_saves_by_itself_is_held(worker):
    await worker.open(f"<form><input id=it aria-label=Name oninput=\"post('/profile/update', {{}})\"></form>{POST}")
    assert await worker.until_asked("type", target="#it", text="B")
    assert changes(worker) == []


async def test_typing_that_sends_by_itself_sends_once(worker):
    code = '<input id=it aria-label=Code oninput="value.length == 6 && form.requestSubmit()"><button>Pay</button>'
    bid = "<input id=bid aria-label=Amount oninput=\"post('/bid', value)\">"
    await worker.open(f"<form onsubmit=\"post('/pay'); return false\">{code}</form>{bid}{POST}", pay="", bid="")
    await approve(worker, "type", target="#it", text="123456", submit=True)
    await approve(worker, "type", target="#bid", text="125", does="pay")
    assert changes(worker) == ["POST /pay", "POST /bid"]


async def test_a_button_that_sends_is_not_opened_as_a_list(worker):
    await worker.open(button("Send", "send('POST', '/x')"), x="")
    with pytest.raises(ToolException, match="no dropdown"):
        await worker.card("select_option", target="#it", values=["Later"])
    assert changes(worker) == []


async def test_an_accepted_order_beside_a_complaint_may_have_gone_through(worker):
    complaint = "note.innerHTML = '<p class=alert-danger>No confirmation email went out.'"
    await worker.open(button("Place order", f"send('POST', '/x').then(() => {complaint})") + "<div id=note>", x="")
    with pytest.raises(OutcomeUnknown, match="confirmation email"):
        await approve(worker)
