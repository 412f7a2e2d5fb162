"""The card that connects a Telegram bot and pairs a phone with it."""

import segno

from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import save_to_env, settings_card
from sidekick_app.phone import link, pairing, store
from sidekick_app.phone.telegram import Telegram
from sidekick_core.conversation.events import Args
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings

_TOKEN, _CHAT = "TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"


def build() -> None:
    settings_card("phone_setup", [show, connect, new_code, disconnect])


def show(_: Args) -> Args:
    """The token never goes back to a browser."""
    channel, code = link.current_channel(), pairing.live_code()
    account, name = store.recall("bot", ["", ""])
    name = name if account == channel.account else ""
    if not channel.account:
        return {"html": render("phone_setup", "unconnected")}
    if channel.owner:
        return {"html": render("phone_setup", "paired", name, link.trouble())}
    address = f"https://t.me/{name}?start={code}"
    picture = segno.make_qr(address).png_data_uri(scale=5, border=3) if code else ""
    return {"html": render("phone_setup", "pairing", name, code, address, picture, link.trouble() if code else "")}


def connect(data: Args) -> Args:
    if not (token := data["token"].strip()):
        raise SidekickError("Paste the token that @BotFather gave you.")
    _introduce(Settings.current().overriding(**{_TOKEN: token}))
    save_to_env({_TOKEN: token, _CHAT: ""})
    pairing.new_code()
    return show(data)


def new_code(data: Args) -> Args:
    _introduce(Settings.current())
    pairing.new_code()
    return show(data)


def disconnect(data: Args) -> Args:
    save_to_env({_TOKEN: "", _CHAT: ""})
    pairing.withdraw_code()
    store.belong_to("", "")
    return show(data)


def _introduce(settings: Settings) -> None:
    telegram = Telegram(settings)
    store.keep("bot", [telegram.account, telegram.introduce()])
