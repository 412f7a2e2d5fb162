from collections import defaultdict
from types import SimpleNamespace

import pytest
from langchain_core.tools import ToolException

from sidekick_core.tools import encyclopedia
from sidekick_core.tools.encyclopedia import look_up
from tests.support.http import Response


@pytest.fixture
def clock(wiki, monkeypatch):
    """Time passes only in waits. The search is answered as MediaWiki does, with its pages out of order."""
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now, asked=[], refusals=[])
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(encyclopedia, "time", clock)
    monkeypatch.setattr(encyclopedia, "_allowances", defaultdict(encyclopedia._Allowance))

    def handle(request):
        clock.asked.append(clock.now)
        if clock.refusals:
            return Response("Too many", 429, clock.refusals.pop())
        titles = [request.query["gsrsearch"], "Other"]
        pages = {title: {"title": title, "fullurl": f"/{title}", "extract": f"On {title}."} for title in titles[::-1]}
        return {"query": {"search": [{"title": title} for title in titles], "pages": pages}}

    wiki.handle = handle
    return clock


def test_a_look_up_is_one_request_and_a_minute_holds_ten(clock, monkeypatch):
    assert {look_up("Quince").summary for _ in range(10)} == {"On Quince."}
    with pytest.raises(ToolException, match=r"10 requests a minute.*again in 61 s"):
        look_up("Pear")
    clock.sleep(50)
    assert look_up("Pear").others == ["Other"]
    monkeypatch.setenv("SIDEKICK_CONTACT", "ann@a.example")
    for _ in range(10):
        look_up("Plum")
    assert clock.asked == [1000] * 10 + [1061] * 11


def test_it_waits_as_told_and_asks_nothing_meanwhile(clock):
    clock.refusals = [{"Retry-After": 7}]
    assert look_up("Quince").title == "Quince" and clock.asked == [1000, 1007]
    clock.refusals = [{}]
    for _ in range(2):
        with pytest.raises(ToolException, match=r"HTTP 429.*again in 60 s"):
            look_up("Quince")
    assert len(clock.asked) == 3


def test_an_answer_that_trickles_is_given_up(wiki, monkeypatch):
    def trickle():
        while not wiki.closing.wait(0.01):
            yield b" "

    monkeypatch.setattr(encyclopedia, "LOOK_UP_SECONDS", 0.1)
    wiki.handle = lambda _: Response(trickle())
    with pytest.raises(ToolException, match="did not answer"):
        look_up("Quince")
