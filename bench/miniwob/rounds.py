"""A relay that is cheap in its player's turns: the requests of all running tasks go out as one, and come back as one.

The player uses bench/errands/relay_client.py. It is spared opening each page, and the reply after a page has scored.
"""

import re
import threading
import time

from bench.errands.relay import Relay, _readable
from bench.errands.relay_client import load, save
from tests.support.model import Reply, call, pass_everything, plain_checklist

_STRAGGLER_SECONDS = 30
_SCHEMA = {
    "type": "object",
    "description": "Each task is a conversation of its own. Under its number, give its next calls, as in "
    '{"7": [["browser_click", {"target": "e3"}], ["browser_snapshot", {}]]}, or your last reply as text to give it up. '
    "A task is over, and shown no more, once its page has scored it.",
}


class Rounds(Relay):
    def __init__(self, channel, pages, tasks):
        super().__init__(channel, channel)
        self.running = set()
        self._channel, self._pages, self._tasks = channel, pages, tasks
        self._waiting, self._replies, self._told, self._talk = {}, {}, {}, []
        self.worker, self.judge, self.checklist = self._next_reply, pass_everything, plain_checklist
        self.other = lambda _: "The earlier steps were cleared."
        threading.Thread(target=self._play_rounds, daemon=True).start()

    def _next_reply(self, request):
        task = re.search(r"/miniwob/([\w-]+)\.html", request.user_text)[1]
        if not request.exchanges:
            return call("browser_navigate", url=self._pages.address(task))
        if task not in self._pages.rewards:
            self._waiting[task] = _readable(request, self._channel)
        while task in self._waiting and task not in self._pages.rewards and not self.closing.wait(0.05):
            pass
        self._waiting.pop(task, None)
        return self._replies.pop(task, "That is all.")

    def _play_rounds(self):
        since = time.monotonic()
        while not self.closing.wait(0.5):
            if not (waiting := dict(self._waiting)):
                since = time.monotonic()
            elif waiting.keys() >= self.running or time.monotonic() > since + _STRAGGLER_SECONDS:
                self._play(waiting)
                since = time.monotonic()

    def _play(self, waiting):
        numbers = {str(self._tasks.index(task) + 1): task for task in sorted(waiting, key=self._tasks.index)}
        news = (f"======= task {number}\n{self._news(task, waiting[task])}" for number, task in numbers.items())
        self._talk.append({"role": "user", "text": "\n".join(news)})
        first = next(iter(waiting.values()))
        round_ = first | {"suite": self._id, "schema": _SCHEMA, "messages": [first["messages"][0], *self._talk]}
        path = self._channel / f"{time.time_ns()}-{self._id}.request"
        save(path, round_)
        while (answers := load(path.with_suffix(".reply"))) is None:
            if self.closing.wait(0.05):
                return
        path.unlink()
        for number, task in numbers.items():
            if reply := _as_reply(answers.get(number)):
                self._replies[task] = reply
                self._waiting.pop(task, None)

    def _news(self, task, request):
        """What has come since the player's own last reply."""
        messages = request["messages"][1:]
        if self._told.get(task) == messages:
            return "(No usable reply came for this task. It is still waiting.)"
        last = max(index for index, message in enumerate(messages) if message["role"] == "assistant")
        shown = messages[last + 1 :] if task in self._told else messages
        self._told[task] = messages
        return "\n".join(f"--- {message['role']}\n{message['text']}" for message in shown)


def _as_reply(answer):
    if isinstance(answer, str):
        return answer
    is_call = [isinstance(one, list) and [type(part) for part in one] == [str, dict] for one in answer or [None]]
    return Reply(calls=[tuple(one) for one in answer]) if all(is_call) else None
