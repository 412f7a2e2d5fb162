"""The card that connects a Telegram bot and pairs a phone with it."""

import segno

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import list_card, save_to_env
from sidekick_app.phone import link, pairing, store
from sidekick_app.phone.telegram import Telegram
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings

_TOKEN, _CHAT = "TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"


def build() -> None:
    list_card("phone_setup", show, [connect, new_code, disconnect])


def show() -> str:
    """The token never goes back to a browser."""
    channel, code = link.current_channel(), pairing.live_code()
    account, name = store.recall("bot", ["", ""])
    name = name if account == channel.account else ""
    if not channel.account:
        return render("phone_setup", "unconnected")
    if channel.owner:
        return render("phone_setup", "paired", name, link.trouble())
    address = f"https://t.me/{name}?start={code}"
    picture = segno.make_qr(address).png_data_uri(scale=5, border=3) if code else ""
    return render("phone_setup", "pairing", name, code, address, picture, link.trouble() if code else "")


def connect(token: str) -> None:
    if not (token := token.strip()):
        raise SidekickError("Paste the token that @BotFather gave you.")
    _introduce(Settings.current().overriding(**{_TOKEN: token}))
    save_to_env({_TOKEN: token, _CHAT: ""})
    pairing.new_code()


def new_code() -> None:
    _introduce(Settings.current())
    pairing.new_code()


def disconnect() -> None:
    save_to_env({_TOKEN: "", _CHAT: ""})
    pairing.withdraw_code()
    store.belong_to("", "")


def _introduce(settings: Settings) -> None:
    telegram = Telegram(settings)
    store.keep("bot", [telegram.account, telegram.introduce()])
