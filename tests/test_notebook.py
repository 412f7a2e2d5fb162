"""examples/sidekick.ipynb, unchanged, in a real Jupyter kernel."""

import re

import nbformat
import pytest
import requests
from nbclient import NotebookClient

from tests.support import ROOT
from tests.support.flight_errand import CRITERIA, REQUEST, flight_judge, flight_worker
from tests.support.flights import FlightSite
from tests.support.model import call, say

NOTEBOOK = ROOT / "examples" / "sidekick.ipynb"


def plain_agent(request):
    if request.results:
        return say(" ".join(request.results))
    if "wikipedia_lookup" in request.tools:
        return call("wikipedia_lookup", query="Elizabeth line") + call("web_search", query="Heathrow fare")
    if "send_push_notification" in request.tools:
        return call("send_push_notification", text=request.user_text.partition("says: ")[2])
    return say("OK")


def shown(cell):
    return "".join(output.get("text") or "".join(output.data.values()) for output in cell.outputs)


def test_the_notebook_is_stored_without_outputs():
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.parametrize("api", ["responses"])
def test_the_notebook_runs_the_flight_errand(api, model, pushover, serper, wiki, site, chromium, tmp_path, monkeypatch):
    flights = site(FlightSite())
    model.other, model.worker, model.judge = plain_agent, flight_worker(flights.url), flight_judge
    wiki.articles = {"Elizabeth line": "It opened on 24 May 2022."}
    serper.results = [{"title": "Fares", "link": "https://fares.example/", "snippet": "£13.90 from Heathrow"}]
    # Jupyter starts the kernel in examples/, and the key is where a user puts it.
    (tmp_path / "examples").mkdir()
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={model.environment['OPENAI_API_KEY']}\n", encoding="utf-8")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    outputs, pushes = {}, {}

    def after(cell, **_):
        outputs[cell.id], pushes[cell.id] = shown(cell), list(pushover.messages)
        if frame := re.search(r'<iframe src="(.*?)"', outputs[cell.id]):
            outputs["frame"] = requests.get(frame[1] + "config", timeout=60).json()["title"]

    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=240, startup_timeout=120, on_cell_executed=after).execute(
        cwd=tmp_path / "examples"
    )

    assert "24 May 2022" in outputs["plain-agent"] and "£13.90" in outputs["plain-agent"]
    assert "Paused before sending: Buy an adapter" in outputs["reject"]
    assert pushes["reject"] == ["Pack the passport", "Leave at 6:30"]
    assert "browser_navigate" in outputs["setup"]
    assert "model" in outputs["graph"] and "--> tools" in outputs["graph"].replace("-.->", "-->")

    assert REQUEST in model.worker_requests[0].user_text and CRITERIA in model.worker_requests[0].user_text
    assert "✓ Write the top three" in outputs["errand"] and "Send this to your phone?" in outputs["errand"]
    assert pushes["errand"] == pushes["reject"]
    [push] = pushover.messages[2:]
    top_row = (tmp_path / "sandbox" / "flights.md").read_text(encoding="utf-8").splitlines()[4]
    assert re.search(r"\$\d+", push)[0] in top_row
    assert "\nMet." in outputs["resume"]
    assert outputs["frame"] == "Sidekick"
    assert {request.api for request in model.requests} == {api}
