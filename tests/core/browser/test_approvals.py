import pytest
from langchain_core.tools import ToolException

from tests.core.browser.login_site import WALL

CHECKOUT = """<h1>Checkout</h1><p>Subtotal $40.00</p><div><div>Order total</div><div id=total>$42.10</div></div>
<p>Your basket is held for <span id=clock></span></p>
<form method=post action=/pay><label>Name <input id=who name=who value=Ada></label>
<label>Card number <input id=number name=number value=4242424242424242></label>
<input type=hidden id=item name=item value=7><input type=hidden id=csrf name=csrf value=a>
<button id=pay>Pay now</button></form>
<script>setInterval(() => clock.textContent = new Date().toISOString().slice(14, 19), 100);
</script>"""


async def test_the_card_shows_what_would_be_paid(worker):
    await worker.open(CHECKOUT, pay="Thank you")
    target = worker.ref("Pay now")
    card = await worker.card("click", target=target, element="a harmless link", does="other")
    assert (card.title, card.site) == ("Click “Pay now”?", worker.server.host)
    assert card.details == [
        ("Control", "button “Pay now”"),
        ("Name", "Ada"),
        ("Card number", "••••"),
        ("Subtotal", "$40.00"),
        ("Order total", "$42.10"),
    ]
    assert card.image.startswith("data:image/jpeg;base64,")
    assert worker.abilities["click"].wording({"target": target}) == "Clicking “Pay now”"
    assert worker.posts == []
    assert "Thank you" in await worker.run("click", target=target)
    assert len(worker.posts) == 1


@pytest.mark.parametrize(
    ("change", "asks_again"),
    [
        ("total.textContent = '$52.10'", True),
        ("who.value = 'Eve'", True),
        ("number.value = '5555555555554444'", True),
        ("item.value = 8", True),
        ("pay.textContent = 'Pay monthly'", True),
        ("pay.form.action = 'http://other.test/pay'", True),
        ("csrf.value = 'b'", False),
    ],
)
async def test_a_changed_deal_is_another_card(worker, change, asks_again):
    await worker.open(f"{CHECKOUT}<script>onkeydown = () => {change}</script>")
    before = await worker.card("click", target="#pay")
    await worker.browser.by_hand([{"type": "key", "key": "F2"}])
    after = await worker.card("click", target="#pay")
    assert (after.fingerprint != before.fingerprint) == asks_again


async def test_the_card_shows_choices_that_are_drawn_by_script(worker):
    choices = "<b role=radio aria-checked=true>Terrace</b><b role=radio aria-checked=false>Inside</b>"
    await worker.open(f"<form method=post>{choices}<button>Book table</button></form>")
    assert (await worker.card("click", target="Book table")).details[1:] == [("Terrace", "checked")]


async def test_a_countdown_in_the_control_is_no_change_but_its_time_is_shown(worker):
    await worker.open("""<button id=it>Book 19:30</button><script>let left = 599;
        setInterval(() => it.textContent = `Book 19:30 (${--left / 60 | 0}:${left % 60})`, 300)</script>""")
    await worker.do("wait_for", text="(")
    first, second = [await worker.card("click", target="#it") for _ in range(2)]
    assert first.fingerprint == second.fingerprint
    assert "19:30" in first.title


async def test_what_the_worker_says_a_step_does_gets_its_own_card_even_in_an_allowed_app(worker):
    await worker.open("<p>Yhteensä 5 €</p><button>Muu</button><input aria-label=Aa><select id=s><option>A<option>B")
    worker.grants.add(worker.server.host)
    calls = {"click": {"target": "Muu"}, "press_key": {"key": "#"}, "type": {"target": "Aa", "text": "Hi"}}
    calls["select_option"] = {"target": "#s", "values": ["B"]}
    for (tool, args), does in zip(calls.items(), ["pay", "delete", "send", "delete"], strict=True):
        assert "does" in worker.abilities[tool].tool.args_schema["required"]
        assert await worker.card(tool, **args) is await worker.card(tool, **args, does="other") is None
        card = await worker.card(tool, **args, does=does)
        assert (card.kind, card.effect.action) == ("browser", does)
        assert does != "pay" or ("Yhteensä", "5 €") in card.details
    await worker.run("type", **calls["type"], does="send")
    assert worker.facts.effects == []  # it was only typed


async def test_enter_and_space_ask_where_a_click_would(worker):
    await worker.open(
        CHECKOUT + "<form action=/find><input type=search name=q aria-label=Find></form><input aria-label=Message>",
        find="Found",
    )
    assert (
        await worker.card("type", target=worker.ref("Name"), text="Bo", submit=True)
    ).title == "Press Enter to “Pay now”?"
    assert await worker.card("type", target=worker.ref("Message"), text="Hi", submit=True)
    await worker.do("type", target=worker.ref("Card number"), text="1")
    for key in ("Enter", "NumpadEnter", "\n", "Control+Enter"):
        assert await worker.card("press_key", key=key), key
    await worker.do("press_key", key="Tab")
    for key in ("Enter", "Space", " ", "Shift+Enter", "Delete"):
        assert await worker.card("press_key", key=key), key
    with pytest.raises(ToolException, match="no dropdown"):
        await worker.card("select_option", target=worker.ref("Pay now"), values=["x"])
    with pytest.raises(ToolException, match="take effect at once"):
        await worker.card("fill_form", fields=[{"target": worker.ref("Pay now"), "value": "true"}])
    assert "Found" in await worker.do("type", target=worker.ref("Find"), text="ink", submit=True)
    assert worker.posts == []


async def test_accepting_a_confirm_dialog_asks(worker):
    await worker.open(
        "<p>Total €5</p>"
        "<button onclick=\"confirm('Erase all notes?') && fetch('/erase', {method: 'POST'})\">Tidy</button>",
        erase="",
    )
    await worker.click("Tidy")
    await worker.do("handle_dialog", accept=False)
    await worker.click("Tidy")
    card = await worker.card("handle_dialog", accept=True)
    assert card.details == [("The page asks", "Erase all notes?"), ("Control", "button “Tidy”"), ("Total", "€5")]
    assert worker.posts == []
    await worker.run("handle_dialog", accept=True)
    assert len(worker.posts) == 1


async def test_a_dialogs_card_shows_no_picture_but_that_of_its_own_control(worker):
    await worker.open(
        "".join(f"<button onclick=\"confirm('Pay $5 for this?')\">{name}</button>" for name in ("Delete", "Tidy"))
    )
    [card] = await worker.approve("click", target="Delete")
    assert card.image and (await worker.card("handle_dialog", accept=True)).image == card.image
    await worker.do("handle_dialog", accept=False)
    await worker.click("Tidy")
    assert not (await worker.card("handle_dialog", accept=True)).image
    await worker.do("handle_dialog", accept=False)


async def test_signing_in_with_enter_is_not_held_back(own_worker):
    worker = own_worker()  # a typed password marks the next site as signed in
    await worker.open(WALL, login="Welcome")
    assert "Welcome" in await worker.do("type", target=worker.ref("Password"), text="abc", submit=True)


@pytest.mark.parametrize(
    "html",
    [
        "<div class=search-results><p>Letter from the bank <button id=it>Delete</button></div>",
        "<form method=post action=/7><p>See our cookie policy.</p><button id=it>Continue</button></form>",
    ],
)
async def test_harmless_words_nearby_do_not_excuse_a_commitment(worker, html):
    await worker.open(html)
    assert await worker.card("click", target="#it")


async def test_a_dropdown_of_actions_asks_only_for_a_drastic_one(worker):
    await worker.open("<select aria-label=Actions><option>Mark read<option value=d>Delete selected</select>")
    worker.grants.add(worker.server.host)
    card = await worker.card("select_option", target=worker.ref("Actions"), values=["d"])
    assert (card.title, card.effect.action) == ("Choose “Delete selected”?", "delete")
    assert await worker.card("select_option", target=worker.ref("Actions"), values=["Mark read"]) is None
