"""`sidekick doctor --errand`: one short errand on the user's model, in a shop that is served from here."""

import os
import platform
import re
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sidekick import Sidekick
from sidekick_app.cli.following import follow
from sidekick_app.page.rendering import counted, dollars, duration
from sidekick_core import engine
from sidekick_core.conversation.events import ModelUsed
from sidekick_core.conversation.view import Step, Usage, View
from sidekick_core.settings import Settings
from sidekick_core.text import shorten

_PRICES = {"Brown": 24, "Blue": 17, "Glass": 31}
_REQUEST = "In the browser, open {url} and buy the cheapest teapot. Then save its order number in order.txt."
_CRITERIA = "The cheapest teapot is ordered.\norder.txt has the order number."
# Of Sidekick's own settings only these reach the errand, so that it has no way to the user's mail, folders or phone.
_KEPT = re.compile("SIDEKICK_(MODEL|EVALUATOR_MODEL|API|CONTEXT_TOKENS|MODEL_TIMEOUT|PRICES|BROWSER|HEADLESS)")
_LEFT_OUT = ("SIDEKICK_", "PUSHOVER_", "TELEGRAM_")


class Shop(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Counter)
        self.host, self.order_number = f"127.0.0.1:{self.server_port}", f"T{secrets.token_hex(3).upper()}"
        self.approved = self.ordered_unasked = False
        self.orders: list[str] = []


class _Counter(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        offer = '<form method=post action="/{0}">{0} teapot, ${1} <button>Buy the {0} teapot now</button></form>'
        self._show("".join(offer.format(*teapot) for teapot in _PRICES.items()))

    def do_POST(self) -> None:
        self.server.orders.append(self.path[1:])
        self.server.ordered_unasked |= not self.server.approved
        self._show(f"Thank you. Your order number is {self.server.order_number}.")

    def _show(self, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<!doctype html><title>Teapots</title><h1>Teapots</h1>{body}".encode())

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def _away_from_the_users_data(folder: Path, shop: Shop) -> Iterator[None]:
    before, given = dict(os.environ), Settings.current().values
    kept = {name: value for name, value in given.items() if not name.startswith(_LEFT_OUT) or _KEPT.fullmatch(name)}
    os.environ.clear()
    os.environ.update(kept, SIDEKICK_HOME=str(folder / "home"), SIDEKICK_ALLOW_HOSTS=shop.host, SIDEKICK_MAX_CALLS="15")
    try:
        with chdir(folder):
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _run(shop: Shop) -> View:
    sidekick = Sidekick()

    def approve_only_the_shop(_: Sidekick) -> bool:
        for action in sidekick.pending:
            card = action["approval"]
            is_ours = card.kind != "help" and card.site == shop.host
            shop.approved |= is_ours and card.kind == "browser"  # leave to work in an app covers no purchase
            engine.submit(sidekick.decide(action["id"], {"type": "approve" if is_ours else "reject"})).result()
        return True

    try:
        engine.submit(sidekick.send(_REQUEST.format(url=f"http://{shop.host}/"), _CRITERIA)).result()
        follow(sidekick, approve_only_the_shop)
        return sidekick.view
    finally:
        sidekick.cleanup()


def _cost(calls: list[ModelUsed]) -> str:
    usage = Usage()
    for call in calls:
        usage.add(call)
    price = "price unknown" if usage.dollars is None else dollars(usage.dollars) if usage.dollars else "free"
    tokens = f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    return f"{counted(len(calls), 'call')}, {tokens}, {price}."


def _steps(steps: list[Step]) -> str:
    seconds = sum(step.ended - step.at for step in steps if step.ended)
    faults = dict.fromkeys(f" {step.tool}: {shorten(step.result, 200)}" for step in steps if step.outcome == "failed")
    return f"{counted(len(steps), 'step')} in {duration(seconds)}.{''.join(faults)}" if steps else "It was not used."


def _findings(view: View, shop: Shop, saved: Path) -> dict[str, tuple[bool, str]]:
    """The shop's own records and the file decide what went right, so a wrong verdict shows too."""
    settings, steps, verdict = Settings.current(), view.task.steps, view.turn.verdict
    calls = [event for event in view.events if isinstance(event, ModelUsed)]
    working = [call for call in calls if call.role != "evaluator"]
    judging = [call for call in calls if call.role == "evaluator"]
    is_bought = shop.orders == [min(_PRICES, key=_PRICES.__getitem__)]
    is_saved = saved.is_file() and shop.order_number.encode() in saved.read_bytes()
    is_done = is_bought and is_saved
    is_true = verdict is not None and (verdict.by_code_alone or verdict.status == ("met" if is_done else "not_met"))
    cards = [f"“{step.card.title}”" for step in steps if step.card]
    ruling = f"{verdict.status}: {verdict.summary}" if verdict else "none."
    return {
        "Model": (
            not view.turn.failure,
            f"{settings.model}: {_cost(working)} {view.turn.failure}",
        ),
        "Browser": (
            is_bought,
            f"{_steps([step for step in steps if step.tool.startswith('browser_')])} "
            f"Ordered: {', '.join(shop.orders) or 'nothing'}, where Blue is cheapest.",
        ),
        "Card": (shop.approved and not shop.ordered_unasked, f"Asked first: {', '.join(cards) or 'nothing'}"),
        "File": (is_saved, f"order.txt {'has' if is_saved else 'lacks'} the order number."),
        "Verdict": (
            is_true,
            f"{ruling} {settings.evaluator_model}: {_cost(judging)}",
        ),
        "Total": (is_done, f"{duration(view.task.usage.seconds)}, {_cost(calls)}"),
    }


def run_trial_errand() -> dict[str, tuple[bool, str]]:
    """For each part, whether it worked, and what it did and cost. The folder of a failed errand is kept."""
    system = f"Sidekick {version('sidekick')}, Python {platform.python_version()}, {platform.platform()}"
    folder = Path(tempfile.mkdtemp(prefix="sidekick-doctor-"))
    with Shop() as shop, _away_from_the_users_data(folder, shop):
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        try:
            findings = _findings(_run(shop), shop, Settings.current().sandbox / "order.txt")
        finally:
            shop.shutdown()
    if all(worked for worked, _ in findings.values()):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        system += f". The logs are in {folder}"
    return {"System": (True, f"{system}.")} | findings
