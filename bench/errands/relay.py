"""A model whose replies come from outside, through the folders that relay_client.py reads and writes."""

import base64
import hashlib
import threading
import time
import uuid

from bench.errands.relay_client import SILENT_SECONDS, load, running_suites, save
from tests.support.model import ModelServer, Reply, error

A_WEEK = 7 * 24 * 3600


class Relay(ModelServer):
    """Several relays may share a judge's channel. Summaries go to the worker's player, extractions to the judge's."""

    def __init__(self, worker_channel, judge_channel):
        super().__init__()
        self._id = uuid.uuid4().hex[:8]
        self._markers = [channel / f"{self._id}.running" for channel in (worker_channel, judge_channel)]
        for marker in self._markers:
            marker.parent.mkdir(parents=True, exist_ok=True)
            if not running_suites(marker.parent):  # its next player has seen nothing of an earlier run
                for answered in marker.parent.glob("last-*.json"):
                    answered.unlink(missing_ok=True)
            marker.touch()
        self.worker = lambda request: self._ask(worker_channel, request)
        self.other = lambda request: self._ask(judge_channel if request.schema else worker_channel, request)
        self.judge = self.checklist = lambda request: self._ask(judge_channel, request)
        self._heartbeat = threading.Thread(target=self._keep_markers_fresh, daemon=True)
        self._heartbeat.start()

    @property
    def environment(self):
        return super().environment | {"SIDEKICK_MODEL_TIMEOUT": str(A_WEEK)}

    def close(self):
        super().close()
        self._heartbeat.join()
        for marker in self._markers:
            marker.unlink(missing_ok=True)

    def _keep_markers_fresh(self):
        while not self.closing.wait(SILENT_SECONDS / 10):
            for marker in self._markers:
                marker.touch()

    def _ask(self, channel, request):
        path = channel / f"{time.time_ns()}-{self._id}.request"
        save(path, {"suite": self._id, **_readable(request, channel)})
        while (reply := load(path.with_suffix(".reply"))) is None:
            if self.closing.wait(0.05):
                return error(400, "The relay has closed.", "invalid_request_error")
        path.unlink()  # the reply stays, so that a client never takes this request for a waiting one
        if request.schema:
            return reply
        calls = [(made["name"], made.get("arguments", {})) for made in reply.get("calls", [])]
        return Reply(reply.get("text", ""), calls)


def _readable(request, channel):
    messages, tools_called = [], {}
    for item in request.items:
        content = item.get("content") or []
        lines = [content] if isinstance(content, str) else [_part_as_text(part, channel) for part in content]
        for made in item.get("tool_calls") or []:
            tools_called[made["id"]] = made["function"]["name"]
            lines.append(f"calls {made['function']['name']} {made['function']['arguments']}")
        role = f"result of {tools_called[item['tool_call_id']]}" if item["role"] == "tool" else item["role"]
        messages.append({"role": role, "text": "\n".join(lines)})
    return {
        "role": request.role,
        "tools": [tool["function"] for tool in request.body.get("tools", [])],
        "tool_choice": request.body.get("tool_choice"),
        "schema": request.schema and request.schema["schema"],
        "messages": messages,
    }


def _part_as_text(part, channel):
    if "text" in part:
        return part["text"]
    head, _, encoded = part["image_url"]["url"].partition(";base64,")
    picture = base64.b64decode(encoded)
    path = channel / f"{hashlib.sha256(picture).hexdigest()[:12]}.{head.rpartition('/')[2]}"
    path.write_bytes(picture)
    return f"[picture: {path}]"
