"""Whatever the user does, in whatever order, every request stays valid and only approved pushes go out, once."""

import asyncio
import itertools
import re
import threading

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tests.support.model import call, say
from tests.support.waiting import until

KINDS = st.sampled_from(["answer", "push", "pushes", "slow"])


@pytest.mark.parametrize("api", ["responses"])
def test_any_order_of_commands(api, model, pushover, open_sidekick):
    numbers, done = itertools.count(), set()
    reached, release = threading.Event(), threading.Event()
    tried = set()

    def worker(request):
        said = re.findall(r"(answer|push|pushes|slow) (\d+)", request.user_text)[-1]
        if said in done or said[0] == "answer":
            return say("Done.")
        done.add(said)
        reply = call("list_files")
        for _ in range({"push": 1, "pushes": 2}.get(said[0], 0)):
            reply += call("send_push_notification", text=f"Push {next(numbers)}")
        if said[0] == "slow":
            reply.hold = release
            reached.set()
        return reply

    model.worker = worker

    class Conversation(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.sidekick = open_sidekick()
            self.typed, self.approved, self.before = [], [], []
            pushover.messages.clear()

        def type(self, kind):
            self.typed.append(f"{kind} {next(numbers)}")
            asyncio.run(self.sidekick.send(self.typed[-1]))

        def settle(self):
            release.set()
            asyncio.run(self.sidekick.wait())

        @precondition(lambda self: self.sidekick.status not in ("working", "paused"))
        @rule(kind=KINDS)
        def send(self, kind):
            reached.clear()
            release.clear()
            self.type(kind)
            asyncio.run(until(reached.is_set)) if kind == "slow" else self.settle()

        @precondition(lambda self: self.sidekick.status == "working")
        @rule(kind=KINDS)
        def steer(self, kind):
            tried.add("steer")
            self.type(kind)
            self.settle()

        @precondition(lambda self: self.sidekick.paused)
        @rule(kind=st.sampled_from(["approve", "edit", "reject"]), which=st.sampled_from([0, -1]))
        def decide(self, kind, which):
            tried.add(kind)
            action = self.sidekick.pending[which]
            text = action["args"]["text"] + (" edited" if kind == "edit" else "")
            decision = {"type": kind, "edited_action": {"name": action["name"], "args": {"text": text}}}
            self.approved += [text] * (kind != "reject")
            assert asyncio.run(self.sidekick.decide(action["id"], decision))
            assert not asyncio.run(self.sidekick.decide(action["id"], {"type": "approve"}))
            self.settle()

        @precondition(lambda self: self.sidekick.status in ("working", "paused"))
        @rule()
        def stop(self):
            tried.add("stop")
            asyncio.run(self.sidekick.stop())
            assert self.sidekick.status == "stopped"
            self.approved = [text for text in self.approved if text in pushover.messages]
            self.settle()

        @precondition(lambda self: self.sidekick.status == "stopped")
        @rule()
        def carry_on(self):
            asyncio.run(self.sidekick.carry_on())
            self.settle()

        @precondition(lambda self: self.typed)
        @rule()
        def reopen(self):
            tried.add("reopen")
            pending = self.sidekick.pending
            self.sidekick.cleanup()
            self.sidekick = open_sidekick(self.sidekick.conversation_id)
            assert self.sidekick.pending == pending

        @invariant()
        def holds(self):
            history = self.sidekick.history
            assert not model.refusals and self.sidekick.status not in ("failed", "interrupted")
            assert history[: len(self.before)] == self.before
            assert [entry["content"] for entry in history if entry["role"] == "user"] == self.typed
            assert len(set(pushover.messages)) == len(pushover.messages)
            assert set(pushover.messages) <= set(self.approved)
            if self.sidekick.status == "met":
                assert set(pushover.messages) == set(self.approved)
                assert all(model.worker_requests[-1].user_text.count(f"{text}\n") == 1 for text in self.typed)
            self.before = history

        def teardown(self):
            self.sidekick.cleanup()
            release.set()

    limits = settings(
        max_examples=12, stateful_step_count=14, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(Conversation, settings=limits)
    assert tried == {"approve", "edit", "reject", "stop", "steer", "reopen"}
