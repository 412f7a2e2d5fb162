import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_app.cli.commands import EXIT_CODES
from sidekick_app.terminal import harmless
from sidekick_core.conversation.listing import list_conversations
from tests.support.model import call, error, point, say, verdict

pytestmark = pytest.mark.slow


def test_a_met_errand_shows_its_steps_answer_and_verdict(run, model, sandbox_dir):
    model.script(call("write_file", path="notes/trip.md", content="Pack"), say("It is for sam@example.com."))
    code, out, err = run("run", "Write a note for sam@example.com", "--criteria", "It says who it is for.")
    assert code == 0
    assert out.startswith("It is for sam@example.com.\n\nMet.")
    assert "✓ It says who it is for." in out
    assert "· Saving notes/trip.md" in err
    assert f"Saved {sandbox_dir / 'notes' / 'trip.md'}" in err


def test_json_is_all_that_standard_output_holds(run, model, tmp_path):
    for name in ("a.txt", "résumé 2.txt"):
        (tmp_path / name).write_text(f"Inside {name}", encoding="utf-8")
    model.script(call("read_file", path="résumé 2.txt"), lambda request: say(request.last_result))
    code, out, _ = run("run", "Read it", "--attach", "a.txt", "--attach", "résumé 2.txt", "--json")
    result = json.loads(out)
    assert (code, result["status"], result["verdict"]["status"]) == (0, "met", "met")
    assert "Inside résumé 2.txt" in result["answer"]
    assert "a.txt" in model.worker_requests[0].user_text
    assert [(step["tool"], step["outcome"]) for step in result["steps"]] == [("read_file", "done")]
    assert result["conversation_id"] == list_conversations()[0].id


@pytest.mark.parametrize(
    ("judge", "worker", "code", "words"),
    [
        (verdict(point("Done", met=False), feedback="More."), say("No."), 3, "Not fully met"),
        (verdict(point("Done", met=False), user_input_needed=True), say("Which day?"), 4, "To answer, open"),
        (error(400), say("Yes."), 6, "Unchecked"),
        (None, error(401), 1, "refused the API key"),
    ],
)
def test_each_ending_has_its_own_exit_code(run, model, judge, worker, code, words):
    model.judge, model.worker = lambda _: judge, lambda _: worker
    exit_code, out, err = run("run", "Book it", "--criteria", "Done")
    assert (exit_code, words in out + err) == (code, True)
    assert len({2, *EXIT_CODES.values()}) == len(EXIT_CODES) + 1


def test_without_a_terminal_an_approval_is_left_pending(run, model, pushover):
    model.worker = lambda _: call("send_push_notification", text="Hello")
    code, out, _ = run("run", "Push", "--json")
    [action] = json.loads(out)["pending"]
    assert (code, action["name"], action["args"]) == (5, "send_push_notification", {"text": "Hello"})
    assert [conversation.status for conversation in list_conversations()] == ["paused"]
    assert pushover.messages == []


@pytest.mark.parametrize(
    ("arguments", "words"), [([" "], "Say what"), (["Read it", "--attach", "missing.pdf"], "missing.pdf")]
)
def test_bad_input_is_refused_before_anything_starts(run, model, arguments, words):
    code, out, err = run("run", *arguments, "--json")
    assert (code, words in err, words in json.loads(out)["error"]) == (1, True, True)
    assert (model.requests, list_conversations()) == ([], [])


def test_with_no_model_it_says_how_to_get_one(run):
    code, _, err = run("run", "Anything")
    assert (code, "OPENAI_API_KEY" in err) == (1, True)


def test_a_damaged_database_is_named(run, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "sidekick.db").write_bytes(b"not a database" * 100)
    code, _, err = run("run", "Anything")
    assert (code, "sidekick.db is damaged" in err) == (1, True)


def test_the_models_text_cannot_command_the_terminal(run, model, pushover, serper):
    sneaky = "a\x1b[2J\x9b1m\rb\u202e\nMet. c"
    model.script(call("web_search", query=sneaky), say(sneaky), call("send_push_notification", text=sneaky))
    _, answer, steps = run("run", "Search")
    _, _, card = run("run", "Push")
    for text in (answer, steps, card):
        assert "a\\x1b[2J" in text
        assert not set(text) & set("\x1b\x9b\r\u202e")
    assert "\nMet." not in steps + card


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_only_line_ends_and_tabs_survive_as_controls(text):
    shown = harmless(text)
    assert {character for character in shown if unicodedata.category(character) == "Cc"} <= {"\n", "\t"}
    assert shown == text or not text.isprintable()
