import ddgs
import pytest
from langchain.agents import create_agent

from sidekick_core.errors import SidekickError
from sidekick_core.models.chat import chat_model
from sidekick_core.net.notifications import check_notifications
from sidekick_core.settings import Settings
from sidekick_core.tools import encyclopedia
from sidekick_tools import search, send_push_notification, wikipedia_lookup
from tests.support.model import call, say

HIT = {"title": "Quince", "link": "https://example.org/q", "date": "3 days ago", "snippet": "A hard fruit."}


def test_the_tools_work_in_a_plain_agent(model, serper, wiki, pushover):
    serper.results, wiki.articles = [HIT, {}], {"Quince": "Cydonia oblonga."}
    calls = call("web_search", query="quince") + call("wikipedia_lookup", query="quince")
    model.script(calls + call("send_push_notification", text="Ripe & ready"), say("Done."))
    model.other = model.worker
    agent = create_agent(chat_model(Settings.load()), [search, wikipedia_lookup, send_push_notification])
    agent.invoke({"messages": "Go"})
    found, article, _ = model.requests[-1].results
    assert all(value in found for value in HIT.values())
    assert "Cydonia oblonga." in article and "https://en.wikipedia.org/wiki/Quince" in article
    assert pushover.messages == ["Ripe & ready"]


def test_a_refused_operator_is_dropped(serper):
    search.invoke({"query": 'site:example.org "ripe quince"'})
    assert serper.queries == ["example.org ripe quince"]


def test_serper_refusals_are_named(serper, monkeypatch):
    serper.credits = 0
    assert "no credits" in search.invoke({"query": "a"})
    monkeypatch.setenv("SERPER_API_KEY", "wrong")
    assert "refused the key" in search.invoke({"query": "a"})


def test_search_without_a_key(monkeypatch):
    def text(self, query, **options):
        if query != "quince":
            raise ddgs.exceptions.DDGSException("No results found.")
        return [{"title": "Quince", "href": HIT["link"], "body": "A hard fruit."}]

    monkeypatch.setattr(type(ddgs.DDGS()), "text", text)
    assert HIT["link"] in search.invoke({"query": "quince"})
    assert "found nothing, or was blocked" in search.invoke({"query": "other"})


def test_wikipedia_trouble_is_named(wiki, monkeypatch):
    wiki.articles = {"Mercury": ["Mercury (planet)", "Mercury (element)"]}
    assert "Mercury (planet); Mercury (element)" in wikipedia_lookup.invoke({"query": "mercury"})
    assert "no article" in wikipedia_lookup.invoke({"query": "absent"})
    wiki.throttled = True
    assert "HTTP 429" in wikipedia_lookup.invoke({"query": "mercury"})
    monkeypatch.setattr(encyclopedia, "TIMEOUT", 0.05)
    wiki.handle = lambda request: wiki.closing.wait(60) and ""
    assert "did not answer" in wikipedia_lookup.invoke({"query": "mercury"})


def test_pushover_refusals_are_named_and_not_retried(pushover, monkeypatch):
    assert check_notifications() and pushover.messages == []
    pushover.allowance = 0
    assert "allowance" in send_push_notification.invoke({"text": "a"})
    monkeypatch.setenv("PUSHOVER_USER", "wrong")
    assert "user is invalid" in send_push_notification.invoke({"text": "a"})
    assert len(pushover.received) == 3
    with pytest.raises(SidekickError, match="PUSHOVER_USER"):
        check_notifications()
