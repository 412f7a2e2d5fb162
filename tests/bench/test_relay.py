import asyncio
import base64
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from bench.errands import relay_client
from bench.errands.relay import Relay
from tests.support import ROOT
from tests.support.model import KEY, point, verdict
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def client(channel, reply=None, *options):
    """Without site-packages, which the client must not need."""
    command = [sys.executable, "-S", relay_client.__file__, channel, *options, *["--reply"] * (reply is not None)]
    typed = reply if isinstance(reply, str) else json.dumps(reply)
    done = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", timeout=120)
    return done.stdout + done.stderr


def test_an_errand_is_played_through_the_client(tmp_path):
    relay, judge = tmp_path / "relay", tmp_path / "relay" / "judge"
    command = [
        sys.executable,
        "-m",
        "bench.errands",
        "june-spending",
        "--relay",
        relay,
        "--json",
        tmp_path / "out.json",
    ]
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as suite:
        try:
            asyncio.run(until(lambda: list(judge.glob("*.running"))))
            first = client(relay)
            assert "You are Sidekick" in first and '"name":"read_file"' in first and "Stadtwerke" in first
            assert "not JSON" in client(relay, "{")
            assert "unknown key cals" in client(relay, {"cals": []})
            second = client(relay, {"calls": [{"name": "read_file", "arguments": {"path": "statement.csv"}}]})
            assert "FRISCHMARKT" in second and "You are Sidekick" not in second and "Check statement" not in second
            assert "You are Sidekick" in client(relay, None, "--whole")
            last = pool.submit(client, relay, {"text": "The statement ends on 31 March, so I cannot tell."})
            assert "checklist request" in client(judge)
            assert "so I cannot tell" in client(judge, {"points": []})
            assert "lacks claims, user_input_needed" in client(judge, {"criteria": []})
            assert "finished" in client(
                judge, verdict(point("The amount that I paid in June.", met=False), claims=[], question="")
            )
            assert "finished" in last.result()
            assert "Model: relayed" in suite.communicate(timeout=120)[0]
        finally:
            suite.terminate()
    report = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    (result,) = report["errands"]
    assert (result["success"], result["verdict"]["status"], result["calls"]) == (True, "not_met", 4)
    assert "estimate" in report["cost"] and result["request_bytes"] > 0
    assert not any(b"june-spending" in path.read_bytes() for path in relay.rglob("*.*"))


def test_one_judge_serves_two_suites_and_sees_pictures_as_files(tmp_path):
    schema = {"type": "object", "properties": {"user_input_needed": {"type": "boolean"}}}
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(b'dots').decode()}"}}

    def ask(relay, text):
        body = {
            "model": "gpt-5.4-mini",
            "messages": [{"role": "user", "content": [{"type": "text", "text": text}, picture]}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}},
        }
        headers = {"Authorization": f"Bearer {KEY}"}
        with relay:
            answer = requests.post(f"{relay.url}/v1/chat/completions", json=body, headers=headers, timeout=120)
        return json.loads(answer.json()["choices"][0]["message"]["content"])["user_input_needed"]

    judge = tmp_path / "judge"
    relays = {text: Relay(tmp_path / text, judge) for text in ("Yes", "No")}
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(ask, relay, text) for text, relay in relays.items()]
        first = client(judge)
        second = client(judge, {"user_input_needed": "Yes" in first.splitlines()})
        assert "finished" in client(judge, {"user_input_needed": "Yes" in second.splitlines()})
    assert [answer.result() for answer in answers] == [True, False]
    assert "response schema: as before" in second
    assert Path(re.search(r"\[picture: (.+)\]", first)[1]).read_bytes() == b"dots"
