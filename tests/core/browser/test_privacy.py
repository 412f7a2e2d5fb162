import base64
import io
import re

import pytest
from langchain_core.tools import ToolException
from PIL import Image

from tests.core.browser.login_site import PASSWORD, LoginSite

SECRET_FIELDS = [
    "<input type=password aria-label=Key value=SECRET>",
    "<input autocomplete=one-time-code value=SECRET>",
    "<label>Verification code <input value=SECRET></label>",
    "<input name=cardNumber value=SECRET>",
    "<table><tr><td><label>CVV <input name=x value=SECRET></label></table>",
    "<table><tr><td>Kartennummer<td><input name=x value=SECRET></table>",
    "<select autocomplete=cc-exp-month><option>SECRET</select>",
    "<iframe srcdoc='<input type=password value=SECRET>'></iframe>",
    "<p id=h></p><script>h.attachShadow({mode: 'open'}).innerHTML = '<input type=password value=SECRET>'</script>",
    "<input id=p type=password value=SECRET><script>p.type = 'text'</script>",
]


async def test_secret_fields_are_masked_and_others_are_not(worker):
    fields = [field.replace("SECRET", f"zq{number}") for number, field in enumerate(SECRET_FIELDS)]
    page = await worker.open("".join(fields) + "<input aria-label=Postcode value=N1><input name=promo_code value=TEN>")
    assert "zq" not in page
    assert page.count('= "••••"') == len(fields)
    assert '"N1"' in page
    assert '"TEN"' in page


async def test_screenshots_cover_password_and_card_fields(worker):
    async def is_covered(field):
        await worker.open(f"<style>input {{ position: fixed; inset: 0; width: 300px; height: 99px }}</style>{field}")
        _, image = await worker.do("take_screenshot")
        inside = Image.open(io.BytesIO(base64.b64decode(image["base64"]))).convert("L").crop((9, 9, 290, 90))
        return inside.getextrema()[1] < 100

    assert await is_covered("<input type=password value=abc>")
    assert await is_covered("<input autocomplete=cc-number value=4242424242424242>")
    assert not await is_covered("<input name=town value=Leeds>")


async def test_a_screenshot_shows_no_address_card_or_repeated_password(worker, monkeypatch):
    shadow = "<p id=h></p><script>h.attachShadow({mode: 'closed'}).innerHTML = '<u>VALUE</u>'</script>"
    places = "<p>😀 To VALUE</p><input size=30 value='VALUE'><iframe srcdoc='<tt>VALUE</tt>'></iframe>" + shadow
    places += "<svg><text y=20>VALUE</text></svg><textarea style='background: none'>VALUE</textarea>"

    async def picture(value, more=""):
        await worker.open(
            f"<meta charset=utf-8><body style='font: 16px monospace'>{places.replace('VALUE', value)}{more}"
        )
        return (await worker.do("take_screenshot"))[1]["base64"]

    assert await picture("ada@example.org", "ada<b>@a.org</b>") == await picture("bob@example.com", "bob<b>@b.org</b>")
    assert await picture("4242 4242 4242 4242") == await picture("5555 5555 5555 4444")
    first, second = [await picture(word, f"<input type=password value={word}>") for word in ("hunter2", "letmein")]
    assert first == second
    assert await picture("Leeds") != await picture("Derby")
    monkeypatch.setattr("sidekick_core.privacy.vault._cards_seen", {"4242424242424242", "5555555555554444"})
    assert await picture("Ref. 4242424242424242") == await picture("Ref. 5555555555554444")


async def test_a_screenshot_leaves_nothing_covered_for_the_user(worker):
    covered = "CSS.highlights.size + document.getAnimations().length + document.adoptedStyleSheets.length"
    await worker.open(f"""ada@example.org <input value=a@b.org><p onclick="this.append({covered})">Covered: """)
    assert "grey bar" in (await worker.do("take_screenshot"))[0]["text"]
    assert "Covered: 0" in await worker.do("click", target="Covered:")


async def test_addresses_and_cards_never_enter_a_search_box(worker):
    await worker.open("<input type=search aria-label=Find><input aria-label=Email>")
    for text in ("ada@example.org", "4242 4242 4242 4242"):
        with pytest.raises(ToolException, match="search box"):
            await worker.run("type", target=worker.ref("Find"), text=text)
        with pytest.raises(ToolException, match="search box"):
            await worker.run("fill_form", fields=[{"target": worker.ref("Find"), "value": text}])
    arguments = {"target": worker.ref("Email"), "text": "ada@example.org"}
    assert "ada@example.org" in await worker.do("type", **arguments)
    outbound = worker.abilities["type"].outbound(arguments)
    assert (outbound.url, outbound.typed) == (worker.server.url + "/", "ada@example.org")


async def test_the_clipboard_and_selectors_that_probe_values_are_refused(own_worker):
    worker = own_worker()  # a typed password marks the next site as signed in
    await worker.open("<input type=password value=abc autofocus>")
    with pytest.raises(ToolException, match="clipboard"):
        await worker.do("press_key", key="Control+v")
    with pytest.raises(ToolException, match="was not found"):
        await worker.do("click", target="input[value^=a]")


async def test_the_labels_of_a_codes_boxes_give_away_no_digit(worker):
    boxes = "".join(f"<input maxlength=1 aria-label='Digit {n}' value={d}>" for n, d in enumerate("483", 1))
    page = await worker.open(f"<table><tr><td>{boxes}</table>")
    assert '"Digit 3"' in page
    assert page.count('= "••••"') == 3
    assert not any(digit in re.sub(r"<.*>|ref=e\d+", "", page) for digit in "48")


async def test_a_page_is_private_behind_a_login(own_worker, monkeypatch):
    worker = own_worker()
    with monkeypatch.context() as patch, LoginSite() as bank:
        await worker.open("<a href=/login>Sign in</a> Read how to sign out of a shared computer.")
        assert not worker.facts.private
        await worker.open("<nav hidden><a href=/user/logout>Abmelden</a></nav>")
        assert worker.facts.private
        patch.setenv("SIDEKICK_ALLOW_HOSTS", bank.host)
        await worker.do("navigate", url=bank.url)
        await worker.do(
            "fill_form", fields=[{"target": "User", "value": "ada"}, {"target": "Password", "value": PASSWORD}]
        )
        assert not worker.facts.private
        assert "Balance" in await worker.click("Sign in")
        assert worker.facts.private
