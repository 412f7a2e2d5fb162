from pathlib import Path

import pytest
from playwright.sync_api import expect

from sidekick_app.page.settings.model import model_setup
from sidekick_core import engine
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings, save_settings
from tests.support.model import KEY, ModelServer
from tests.support.page import ask, expect_verdict, open_settings
from tests.support.waiting import until


def form(**fields):
    return {"service": "other", "url": "", "key": "", "model": "gpt-5.4-mini", "context": "", **fields}


def test_a_newcomer_sets_up_a_model_and_runs_an_errand(open_page):
    with ModelServer() as server:
        page = open_page()
        card = page.locator("#model-setup")
        ask(page, "Say something")
        expect(page.locator("#composer .message")).to_contain_text("No model is set up")
        card.get_by_label("Other server").check()
        card.get_by_label("Server address").fill(f"{server.url}/v1/")
        card.get_by_label("API key").fill("sk-wrong-0123456789")
        card.get_by_label("Model name").fill("gpt-5.4-mini")
        card.get_by_label("Context size").fill("32,768")
        card.get_by_role("button", name="Test connection").click()
        expect(card.locator("[role=status][data-tone=bad]")).to_contain_text("key")

        card.get_by_label("API key").fill(f" {KEY} ")
        card.get_by_role("button", name="List models").click()
        card.get_by_role("button", name="gpt-5.4-mini").wait_for()
        card.get_by_role("button", name="gpt-5.4-mini").click()
        expect(card.get_by_label("Model name")).to_be_focused()
        card.get_by_role("button", name="Test connection").press("Enter")
        expect(card.get_by_role("status")).to_contain_text("Connected")
        expect(card.get_by_role("button", name="Test connection")).to_be_focused()
        assert not Path(".env").exists()
        answering, server.worker = server.worker, server.hang
        card.get_by_role("button", name="Test connection").click()
        engine.submit(until(lambda: len(server.worker_requests) == 3)).result()
        server.worker = answering
        card.get_by_role("button", name="Save").click()
        expect(card).to_be_hidden()
        assert Settings.load().get("SIDEKICK_CONTEXT_TOKENS") == "32768"

        page.click("#go")
        expect_verdict(page)
        assert "Say something" in server.worker_requests[-1].user_text
        open_settings(page)
        expect(card.get_by_label("Server address")).to_have_value(f"{server.url}/v1")
        expect(card.get_by_label("API key")).to_have_value("")


def test_a_saved_key_goes_only_to_its_own_server():
    with ModelServer() as own, ModelServer() as other:
        save_settings({"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{own.url}/v1"})
        assert KEY not in str(model_setup.current({}))
        assert "Connected" in engine.submit(model_setup.check(form(url=f"{own.url}/v1"))).result()["message"]

        with pytest.raises(SidekickError):
            engine.submit(model_setup.check(form(url=f"{other.url}/v1"))).result()
        assert other.received
        assert not [request for request in other.received if KEY in str(request.headers)]
        model_setup.save(form(url=f"{other.url}/v1"))
        assert not Settings.load().get("OPENAI_API_KEY")


@pytest.mark.parametrize(
    ("fields", "saved"),
    [
        (
            {"service": "anthropic", "key": KEY},
            {"SIDEKICK_MODEL": "anthropic:claude-haiku-4-5", "ANTHROPIC_API_KEY": KEY},
        ),
        (
            {"service": "google_genai", "key": KEY, "model": "x"},
            {"SIDEKICK_MODEL": "google_genai:x", "GOOGLE_API_KEY": KEY},
        ),
        (
            {"service": "ollama", "url": "http://localhost:11434/", "model": "qwen3:8b"},
            {"SIDEKICK_MODEL": "ollama:qwen3:8b", "OLLAMA_HOST": "http://localhost:11434"},
        ),
    ],
)
def test_each_vendor_is_saved_under_its_own_names_and_leaves_the_others(fields, saved):
    save_settings({"OPENAI_API_KEY": "sk-earlier-0123456789", "SIDEKICK_EVALUATOR_MODEL": "gpt-5.4"})
    model_setup.save(form(**{"model": "", **fields}))
    settings, shown = Settings.load(), model_setup.current({})
    assert {name: settings.get(name) for name in saved} == saved and settings.evaluator_model == settings.model
    assert settings.get("OPENAI_API_KEY") == "sk-earlier-0123456789"
    assert (shown["ready"], shown["service"]) == (True, fields["service"]) and KEY not in str(shown)


def test_a_key_in_the_environment_is_never_paired_with_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(SidekickError, match="OPENAI_API_KEY is set in your environment"):
        model_setup.save(form(url="https://models.example/v1"))
    assert not Path(".env").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"service": "openai"}, "Paste your OpenAI API key"),
        ({"service": "openai", "key": "sk-a\nSIDEKICK_HOME=x"}, "Copy it again"),
        ({"url": "models.example/v1"}, "starts with http"),
        ({"url": "https://models.example:port/v1"}, "starts with http"),
        ({"url": "https://models.example/v1", "model": " "}, "model's name"),
        ({"url": "https://models.example/v1", "context": "32.768"}, "whole number"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(fields, message):
    with pytest.raises(SidekickError, match=message):
        model_setup.save(form(**fields))
    assert not Path(".env").exists()
