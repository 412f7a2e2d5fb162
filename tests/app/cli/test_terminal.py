"""`sidekick run` as a process, at a pseudo-terminal."""

import signal
import sys
import threading

import pytest

from sidekick_app.cli.run_report import show_card
from sidekick_core import engine
from sidekick_core.conversation.events import Approval
from sidekick_core.conversation.listing import list_conversations
from tests.app.cli.commands import SIDEKICK, Command
from tests.support.model import call, say

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals.")]
MENU = r"\[l\]ater\?"
CLEAR_LINE = "\x15"


def push(text):
    return call("send_push_notification", text=text)


def test_approve_edit_decline_and_help(model, pushover, open_sidekick):
    typed_ahead = threading.Event()
    model.script(
        lambda _: typed_ahead.wait(60) and push("Typed ahead"),
        push("Approved"),
        push("Before the edit"),
        call("request_human_help", instructions="Log in"),
        push("Decided in the page"),
        push("Allowed for the task"),
        push("Not asked"),
        call("request_human_help", instructions="Left for later"),
    )
    with Command(*SIDEKICK, "run", "Send things", terminal=True) as command:

        def answer(prompt, keys):
            command.expect(prompt)
            command.type(keys)

        command.type("a\ra\r")
        typed_ahead.set()
        command.expect("Message: Typed ahead")
        answer(MENU, "\rwhat\rd\r")
        answer("Reason", "Too early\r")

        command.expect("Message: Approved")
        answer(MENU, "a\r")

        command.expect("Message: Before the edit")
        answer(MENU, "e\r")
        answer("text:", f"{CLEAR_LINE}\r")
        command.expect("That edit cannot be used")
        answer(MENU, "e\r")
        answer("text:", f"{CLEAR_LINE}Approved\r")
        command.expect("Warning: You approved this once already")
        answer(MENU, "e\r")
        answer("text:", f"{CLEAR_LINE}Après the edit\r")
        command.expect("It now reads")
        answer(MENU, "a\r")

        answer("I've done it", "y\r")

        command.expect("Message: Decided in the page")
        command.expect(MENU)
        elsewhere = open_sidekick(list_conversations()[0].id)
        assert engine.submit(elsewhere.decide(elsewhere.pending[0]["id"], {"type": "approve"})).result()
        command.expect("settled in the page")

        command.expect("stop asking about notifications to your phone")
        answer(MENU, "t\r")

        command.expect("Left for later")
        answer(MENU, "l\r")
        assert command.exit_code() == 5

    assert pushover.messages == [
        "Approved",
        "Après the edit",
        "Decided in the page",
        "Allowed for the task",
        "Not asked",
    ]
    assert "Too early" in model.worker_requests[1].last_result
    assert elsewhere.pending[0]["args"] == {"instructions": "Left for later"}


def test_like_cards_and_a_batch_are_approved_together_with_some_left_out(model, pushover):
    code = 'for n in each(list(range(101, 115)), "Greet"):\n    send_push_notification(text=f"Hello {n}")'
    model.script(push("One") + push("Two") + push("Three"), call("run_python", code=code), say("Sent."))
    with Command(*SIDEKICK, "run", "Send things", terminal=True) as command:
        for prompt, keys in [
            (MENU, "b"),
            (r"(?s)3\. Send this.*Three.*bac\[k\]", "2"),
            (rf"(?s)Message: Two.*{MENU}", "d"),
            ("Reason", ""),
            (rf"(?s)Hello 101.*13 more follow.*{MENU}", "b"),
            (r"(?s)14  114.*bac\[k\]", "99"),
            (r"(?s)only numbers.*bac\[k\]", "2, 4-13"),
        ]:
            command.expect(prompt)
            command.type(f"{keys}\r")
        command.expect("Greet: 14 of 14, 11 left out")
        command.exit_code()
    assert pushover.messages == ["One", "Three", "Hello 101", "Hello 103", "Hello 114"]


def test_a_mail_is_shown_whole(capsys):
    letter = {"to": ["a@example.org", "b@example.org"], "cc": [], "bcc": ["c@example.org"], "body": "Yes.\nAnn"}
    show_card(Approval(kind="mail", title="Send this mail?", args=letter))
    shown = capsys.readouterr().err
    assert "To: a@example.org, b@example.org\n  Bcc: c@example.org\n  Text: Yes.\n  | Ann" in shown


def test_ctrl_c_at_a_card_stops_the_run(model, pushover):
    model.script(push("Never"), say("Sent."))
    with Command(*SIDEKICK, "run", "Send it", terminal=True) as command:
        command.expect(MENU)
        command.type("\x03")
        assert command.exit_code() == 130
    assert (list_conversations()[0].status, pushover.messages) == ("stopped", [])


def test_ctrl_c_stops_a_run_whose_steps_were_shown_live(model, serper):
    model.script(call("web_search", query="東京"), model.hang)
    with Command(*SIDEKICK, "run", "Search") as command:
        command.expect("Searching the web for “東京”")
        command.process.send_signal(signal.SIGINT)
        assert command.exit_code() == 130
    assert list_conversations()[0].status == "stopped"
