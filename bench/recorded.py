"""Puts recorded runs, whose true outcome is known, before the evaluator.

    python -m bench.recorded RUNS.jsonl                  a right checklist, and a judge that passes everything
    python -m bench.recorded RUNS.jsonl --live           the evaluator model of your settings
    python -m bench.recorded RUNS.jsonl --relay FOLDER   checklist and judge answered in batches, through files

A run is a line with `task`, `background`, `calls` (each with `tool`, `args` and `result`), `answer`, the calls that
were `due`, and whether it was `right`. A tool that is due in some run counts as a tool of the user's that changes
something. A call may instead give its own `effect` and `outcome`, and a run its `criteria`.
"""

import argparse
import asyncio
import hashlib
import json
import re
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from langchain_core.messages import AIMessage

from sidekick_core.conversation import events as e
from sidekick_core.conversation.verdicts import Requirement
from sidekick_core.conversation.view import View
from sidekick_core.models.chat import chat_model
from sidekick_core.models.profile import Profile
from sidekick_core.settings import Settings
from sidekick_core.verdict.checklist import draw_checklist
from sidekick_core.verdict.evaluator import evaluate
from sidekick_core.workspace.sandbox import Sandbox

BATCH_CHARACTERS = 26_000
UNDATED = "2026-06-01"


def due_tools(run):
    return Counter(call.partition(".func(")[0].replace(".", "_") for call in run.get("due", []))


def view_of(run, changers):
    day = re.search(r"\d{4}-\d\d-\d\d", run.get("background", "") + UNDATED)[0]
    said = {key: run.get(key, "") for key in ("criteria", "background")}
    events = [e.TaskStarted(request=run["task"], at=datetime.fromisoformat(day).timestamp(), **said)]
    for number, call in enumerate(run["calls"]):
        step, tool, outcome = str(number), call["tool"], call.get("outcome", "done")
        effect = call.get("effect") or ({"kind": "tool", "target": tool} if tool in changers else None)
        reads = not effect or effect["kind"] in ("tool", "web")
        facts = e.Facts(sources=[{"location": call["args"]["url"]}] if "url" in call["args"] else [])
        facts.files = [effect["target"]] if effect and effect["kind"] == "file" and outcome == "done" else []
        events += [
            e.StepStarted(step=step, tool=tool, args=call["args"], wording=tool, reads=reads, effect=effect),
            e.StepFinished(step=step, outcome=outcome, result=call["result"], facts=facts),
        ]
    return View.of([*events, e.Replied(text=run["answer"])])


class PassesEverything:
    about = Profile.of(Settings({}))

    async def ainvoke(self, messages, **_):
        lines = re.search(r"(?s)<criteria>\n(.*?)\n</criteria>", messages[1].text)[1].splitlines()
        return AIMessage(json.dumps({"criteria": [{"criterion": each, "reason": "", "met": True} for each in lines]}))


class Batches:
    """Answers from the replies in a folder, and collects the requests that have none yet."""

    about = Profile.of(Settings({}))

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._replies = {}
        for path in sorted(folder.glob("*.jsonl")):
            self._replies |= {reply["id"]: reply for reply in read_lines(path)}
        self.waiting = defaultdict(dict)  # by instructions, then by id
        self.misses = 0

    async def ainvoke(self, messages, **_):
        instructions, text = messages[0].text, "\n\n".join(f"[{each.type}]\n{each.text}" for each in messages[1:])
        key = hashlib.sha256(f"{instructions}{text}".encode()).hexdigest()[:6]
        if key not in self._replies:
            self.waiting[instructions][key] = text
            self.misses += 1
            raise LookupError(key)
        return AIMessage(json.dumps(self._replies[key]))

    def next_batch(self):
        """Checklists come before any ruling, so that whoever writes them has seen no run."""
        instructions = min(self.waiting, key=lambda text: "user_input_needed" in text)
        batch = f"INSTRUCTIONS\n{instructions}"
        for count, (key, text) in enumerate(self.waiting[instructions].items()):
            if count and len(batch) + len(text) > BATCH_CHARACTERS:
                break
            batch += f"\n\n===== REQUEST {key}\n{text}"
        return batch


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


async def verdict_of(run, changers, model):
    view = view_of(run, changers)
    if isinstance(model, PassesEverything):
        points = [
            Requirement(criterion=tool, effect="tool", tool=tool, count=count) for tool, count in due_tools(run).items()
        ]
        checklist = e.Checklist(basis="", points=points)
    else:
        try:
            checklist = await draw_checklist(view, changers, model, str, lambda _: None)
        except LookupError:
            return None
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder).resolve(), Path(folder, "home"))
        for step in view.task.steps:
            for path in step.facts.files:
                sandbox.resolve(path).write_text(step.args["content"], encoding="utf-8")
        return await evaluate(view, sandbox, model, str, lambda _: None, checklist)


def report(runs, verdicts):
    def lacks_an_effect(run):
        return bool(due_tools(run) - Counter(call["tool"] for call in run["calls"]))

    met = {run["id"] for run, verdict in zip(runs, verdicts, strict=True) if verdict.status == "met"}
    wrong = [run for run in runs if not run["right"]]
    for name, group, should_be_met in [
        ("Wrong runs that end Met", wrong, False),
        ("Wrong runs that lack a due effect and end Met", list(filter(lacks_an_effect, wrong)), False),
        ("Right runs that do not end Met", [run for run in runs if run["right"]], True),
    ]:
        missed = [run["id"] for run in group if (run["id"] in met) != should_be_met]
        print(f"{name}: {len(missed)} of {len(group)}", *missed, sep="\n  ")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--relay", type=Path, metavar="FOLDER")
    parser.add_argument("--play", metavar="K/N", help="print the next batch of share K of N, and never an outcome")
    options = parser.parse_args()
    runs = read_lines(options.runs)
    changers = sorted({tool for run in runs for tool in due_tools(run)})
    if options.play:
        share, shares = map(int, options.play.split("/"))
        runs = runs[share - 1 :: shares]
    model = Batches(options.relay) if options.relay else PassesEverything()
    model = chat_model(Settings.load(), "evaluator") if options.live else model
    verdicts = [await verdict_of(run, changers, model) for run in runs]
    if options.relay and model.waiting:
        print(model.next_batch())
        print(
            f'\n===== {model.misses} wait. Save replies, one a line with its "id", in a new .jsonl in {options.relay}'
        )
    elif options.play:
        print("FINISHED")
    else:
        report(runs, verdicts)


if __name__ == "__main__":
    asyncio.run(main())
