"""Sharing the browser with the user, and logins between conversations."""

import asyncio
import os
import stat
import time

import pytest

from sidekick_app.page.browser import live_browser
from sidekick_core.browser.runtime import logins
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from tests.core.browser.login_site import PASSWORD, PASSWORD_FIELD, USER_FIELD, LoginSite
from tests.core.browser.worker import until
from tests.support.http import Response, Server


def typing(place, text):
    x, y = place
    return [{"type": "down", "x": x, "y": y, "count": 1}, {"type": "up", "count": 1}, {"type": "text", "text": text}]


async def test_tools_wait_while_the_user_has_taken_over(own_worker, site):
    worker = own_worker()  # a typed password marks the next site as signed in
    await worker.do("navigate", url=site(LoginSite()).url)
    await worker.browser.take_over(True)
    reading = asyncio.create_task(worker.do("snapshot"))
    await until(lambda: worker.reports and "hand the browser back" in worker.reports[-1])
    await worker.browser.by_hand(typing(USER_FIELD, "ada") + typing(PASSWORD_FIELD, PASSWORD))
    assert not reading.done()
    await worker.browser.take_over(False)
    page = await reading
    assert '= "ada"' in page
    assert '= "••••"' in page
    assert PASSWORD not in page


async def test_a_secret_that_the_site_repeats_stays_masked(worker):
    await worker.open(
        "<form action=/in><input name=otp autofocus></form>", **{"in": lambda request: f"Wrong: {request.query['otp']}"}
    )
    await worker.browser.by_hand([*typing((20, 15), "482 913"), {"type": "key", "key": "Enter"}])
    page = await worker.do("wait_for", text="Wrong")
    assert "Wrong: ••••" in page
    assert "913" not in page.replace(worker.server.host, "")


async def test_a_slow_login_by_hand_is_waited_for_and_not_cut_off(worker):
    await worker.open("<form action=/slow><input></form>", slow=lambda _: time.sleep(1) or "Welcome")
    await worker.browser.by_hand([*typing((20, 15), "a"), {"type": "key", "key": "Enter"}])
    await until(lambda: any(request.path == "/slow" for request in worker.server.received))
    assert "Welcome" in await worker.do("snapshot")


async def test_the_user_scrolls_and_answers_a_dialog(worker):
    await worker.open("<body style=height:3000px onscroll=\"onscroll = null; document.title = prompt('Name?')\">")
    await worker.browser.by_hand([{"type": "wheel", "x": 9, "y": 9, "dx": 0, "dy": 300}])
    assert "Name?" in await worker.do("wait_for", text="Name?")
    await worker.browser.by_hand([{"type": "dialog", "accept": True, "text": "Ada"}])
    assert "Page: Ada" in await worker.do("snapshot")


async def test_input_is_refused_unless_the_user_has_the_browser(worker, monkeypatch, sidekick):
    await worker.open("<input autofocus>")
    monkeypatch.setattr(type(sidekick), "browser", worker.browser)
    with pytest.raises(SidekickError, match="Take over first"):
        await live_browser.browser_by_hand({"conversation": sidekick.conversation_id, "events": typing((9, 9), "x")})


async def test_conversations_share_only_the_logins_that_were_kept(own_worker, site):
    wall, first, second = site(LoginSite()), own_worker(), own_worker()
    await asyncio.gather(first.do("navigate", url=wall.url), second.do("navigate", url=wall.url + "/second"))
    with pytest.raises(SidekickError, match="Sign in first"):
        await first.browser.stay_signed_in()
    enter = {"type": "key", "key": "Enter"}
    await first.browser.by_hand([*typing(USER_FIELD, "ada"), *typing(PASSWORD_FIELD, PASSWORD), enter])
    assert "Balance" in await first.do("wait_for", text="Balance")
    assert "/second" not in await first.do("tabs", action="list")
    assert "Balance" not in await second.do("navigate", url=wall.url)

    assert await first.browser.stay_signed_in() == "127.0.0.1"
    assert os.name == "nt" or stat.S_IMODE((Settings.load().home / "logins.json").stat().st_mode) == 0o600
    assert "Balance" in await second.do("navigate", url=wall.url)
    await first.browser.close()
    assert "Balance" in await first.do("navigate", url=wall.url)

    logins.forget("127.0.0.1")
    assert "Balance" not in await second.click("Again")
    await first.browser.close()
    assert logins.kept() == {}


class Renewing(Server):
    """Each visit renews the login, in a cookie and in storage. An outdated one is signed out."""

    issued = 0

    def handle(self, request):
        if request.path == "/favicon.ico":
            return ""
        if request.path != "/in" and request.headers.get("Cookie") != f"session={self.issued}":
            page = "Signed out<script>document.write(localStorage.token)</script>"
            return Response(page, headers={"Set-Cookie": "session=; Max-Age=0"})
        self.issued += 1
        script = f"document.write(`had ${{localStorage.token}}`); localStorage.token = {self.issued}"
        page = f"<a href=/>Account</a><script>{script}</script>"
        return Response(page, headers={"Set-Cookie": f"session={self.issued}"})


async def test_a_renewed_login_is_saved_at_once_and_an_older_one_never_replaces_it(own_worker, site):
    bank, first, second = site(Renewing()), own_worker(), own_worker()
    await first.do("navigate", url=f"{bank.url}/in")
    await first.browser.stay_signed_in()
    assert "had 1" in await second.do("navigate", url=bank.url)
    assert "had 2" in await first.click("Account")
    await second.browser.close()
    (saved,) = logins.kept().values()
    assert [cookie["value"] for cookie in saved["cookies"]] == ["3"]
    assert saved["origins"][0]["localStorage"] == [{"name": "token", "value": "3"}]

    logins.forget("127.0.0.1")
    page = await first.do("snapshot")
    assert "Signed out" in page
    assert "undefined" in page


@pytest.mark.parametrize("password", ["7", "a b", "long é&/" * 300], ids=len)
async def test_a_password_of_any_length_stays_out_of_addresses(own_worker, password):
    worker = own_worker()  # a typed password marks the next site as signed in
    await worker.open("<form action=/in><input name=k type=password autofocus></form>", **{"in": "Welcome"})
    await worker.browser.by_hand([{"type": "text", "text": password}, {"type": "key", "key": "Enter"}])
    assert "/in?k=••••>" in await worker.do("wait_for", text="Welcome")


@pytest.mark.parametrize("text", ["{", "[]", '{"a": 1}', '{"a": {}}', '{"a": {"cookies": [{}], "origins": []}}'])
def test_a_damaged_file_of_logins_is_named(text):
    (Settings.load().home / "logins.json").write_text(text, encoding="utf-8")
    with pytest.raises(SidekickError, match="damaged"):
        logins.kept()


def test_a_login_covers_its_site_and_no_other():
    cookies = [{"domain": domain} for domain in (".shop.test", "id.shop.test", "myshop.test", ".ads.test")]
    origins = [{"origin": "https://www.shop.test"}, {"origin": "https://ads.test"}]
    assert logins.keep("https://id.shop.test/in", {"cookies": cookies, "origins": origins}) == "shop.test"
    assert logins.kept() == {"shop.test": {"cookies": cookies[:2], "origins": origins[:1]}}
