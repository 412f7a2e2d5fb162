"""What kind of place the browser is at: the public web, or somewhere that is the user's own."""

from sidekick_core.browser.reading.page import Page
from sidekick_core.browser.runtime import logins
from sidekick_core.net.links import Link


def is_signed_in(page: Page) -> bool:
    """By a saved login, or one that this browser has seen (sign_ins.cjs). A login holds for its owner's whole site."""
    url = page.state["url"]
    seen = {Link.parse(origin).site for origin in page.state["signed_in"]}
    return Link.parse(url).site in seen or bool(logins.covering(url, set(logins.kept())))


def is_app(page: Page) -> bool:
    """Whether any action may change something here, with no request that would tell. A sign-in form is no app yet."""
    return not page.state["asks_password"] and (page.state["is_live"] or is_signed_in(page))
