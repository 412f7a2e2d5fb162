"""The Browser tab: the live screen, taking over by hand, and the sites that stay signed in."""

import asyncio
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sidekick import Sidekick
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_core.browser.runtime import logins
from sidekick_core.errors import SidekickError

if TYPE_CHECKING:
    from sidekick_core.browser.session import Browser

Json = dict[str, Any]
Pixels = Annotated[float, Field(ge=-20_000, le=20_000)]
Side = Annotated[int, Field(ge=200, le=2000)]


class _Gesture(BaseModel):
    """One input, as `HAND` in the browser's live.cjs takes it."""

    type: Literal["down", "move", "up", "wheel", "key", "text", "back", "dialog", "sign-in", "fit"]
    x: Pixels = 0
    y: Pixels = 0
    dx: Pixels = 0
    dy: Pixels = 0
    count: int = Field(1, ge=1, le=3)
    key: str = Field("", max_length=40)
    text: str = Field("", max_length=100_000)
    user: str = Field("", max_length=1000)
    origin: str = Field("", max_length=1000)
    accept: bool = False
    width: Side = 1280
    height: Side = 720


_GESTURES = TypeAdapter(Annotated[list[_Gesture], Field(max_length=1000)])


def build() -> None:
    functions = [browser_screen, browser_take_over, browser_by_hand, browser_stay_signed_in, browser_forget_login]
    part("live_browser", render("live_browser", "panel"), functions)


async def browser_screen(request: Json) -> Json:
    sidekick = await _sidekick(request)
    view: Json = {"open": False, "logins": sorted(await asyncio.to_thread(logins.kept))}
    if sidekick and sidekick.browser and sidekick.browser.is_open:
        screen = await sidekick.browser.screen(int(request.get("after", 0)))
        view |= {key: screen[key] for key in ("url", "title", "dialog", "asks_sign_in", "frame")}
        view |= {"open": True, "taken": sidekick.browser.taken_over, "helping": _wants_help(sidekick)}
        view["kept"] = bool(logins.covering(screen["url"], set(view["logins"])))
    return view


async def browser_take_over(request: Json) -> None:
    await _open_browser(await _sidekick(request)).take_over(bool(request.get("taken")))


async def browser_by_hand(request: Json) -> None:
    """Nothing here is recorded, and no error repeats what was typed."""
    sidekick = await _sidekick(request)
    browser = _open_browser(sidekick)
    if not (browser.taken_over or (sidekick and _wants_help(sidekick))):
        raise SidekickError("Sidekick is using the browser. Choose Take over first.")
    try:
        gestures = _GESTURES.validate_python(request.get("events"))
    except ValidationError:
        raise SidekickError("That input was too long or not understood, and was not sent.") from None
    await browser.by_hand([gesture.model_dump() for gesture in gestures])


async def browser_stay_signed_in(request: Json) -> Json:
    return {"site": await _open_browser(await _sidekick(request)).stay_signed_in()}


def browser_forget_login(request: Json) -> None:
    logins.forget(str(request.get("site")))


async def _sidekick(request: Json) -> Sidekick | None:
    conversation = request.get("conversation")
    return await asyncio.to_thread(sidekick_for, str(conversation)) if conversation else None


def _open_browser(sidekick: Sidekick | None) -> "Browser":
    if sidekick and sidekick.browser and sidekick.browser.is_open:
        return sidekick.browser
    raise SidekickError("The browser is closed.")


def _wants_help(sidekick: Sidekick) -> bool:
    return any(step.asked and step.asked.approval.kind == "help" for step in sidekick.view.pending)
