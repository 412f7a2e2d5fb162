"""Puts recorded runs, whose true outcome is known, before the evaluator.

    python -m bench.recorded RUNS.jsonl                  a right checklist, and a judge that passes everything
    python -m bench.recorded RUNS.jsonl --live           the evaluator model of your settings
    python -m bench.recorded RUNS.jsonl --relay FOLDER   checklist and judge answered in batches, through files
    python -m bench.recorded --long SEED ...             in place of a file, the long runs of `long_runs.py`

A run is a line with `task`, `background`, `calls` (each with `tool`, `args` and `result`), `answer`, the calls that
were `due`, and whether it was `right`. A tool that is due in some run counts as a tool of the user's that changes
something. A call may instead give its own `effect`, `facts` and `outcome`, and a run its `criteria`.
"""

import argparse
import asyncio
import base64
import hashlib
import json
import re
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from langchain_core.messages import AIMessage

from bench.long_runs import long_runs
from sidekick_core.conversation import events as e
from sidekick_core.conversation.verdicts import Requirement
from sidekick_core.conversation.view import View
from sidekick_core.models.chat import chat_model
from sidekick_core.models.profile import Profile
from sidekick_core.models.shapes import Call, with_the_schema_in_words
from sidekick_core.settings import Settings
from sidekick_core.verdict.checklist import draw_checklist
from sidekick_core.verdict.evaluator import evaluate
from sidekick_core.verdict.evidence import Records
from sidekick_core.workspace.sandbox import Sandbox

BATCH_CHARACTERS = 80_000
UNDATED = "2026-06-01"


def due_tools(run):
    return Counter(call.partition(".func(")[0].replace(".", "_") for call in run.get("due", []))


def view_of(run, changers):
    day = re.search(r"\d{4}-\d\d-\d\d", run.get("background", "") + UNDATED)[0]
    said = {key: run.get(key, "") for key in ("criteria", "background")}
    events = [e.TaskStarted(request=run["task"], at=datetime.fromisoformat(day).timestamp(), **said)]
    for number, call in enumerate(run["calls"]):
        if not isinstance(call, dict):
            events.append(call)
            continue
        step, tool, outcome = call.get("id", str(number)), call["tool"], call.get("outcome", "done")
        effect = call.get("effect") or ({"kind": "tool", "target": tool} if tool in changers else None)
        started = {"reads": not effect or effect["kind"] in ("tool", "web"), "effect": effect}
        started |= {key: call[key] for key in ("args", "reads", "acts", "parent", "job", "item") if key in call}
        events += [
            e.StepStarted(step=step, tool=tool, wording=tool, **started),
            e.StepFinished(step=step, outcome=outcome, result=call["result"], facts=call.get("facts", {})),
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
        self._folder, self._replies = folder, {}
        for path in sorted(folder.glob("*.jsonl")):
            self._replies |= {reply["id"]: reply for reply in read_lines(path)}
        self.waiting = defaultdict(dict)  # by instructions, then by id
        self.sent = []  # the length of each request

    async def ainvoke(self, messages, **options):
        messages = with_the_schema_in_words(Call(messages, options)).messages
        blocks = [(each.type, block) for each in messages[1:] for block in each.content_blocks]
        text = "\n\n".join(f"[{role}]\n{block.get('text') or self._saved(block)}" for role, block in blocks)
        key = hashlib.sha256(f"{messages[0].text}{text}".encode()).hexdigest()[:6]
        self.sent.append(len(messages[0].text + text))
        if key not in self._replies:
            self.waiting[messages[0].text][key] = text
            raise LookupError(key)
        return AIMessage(json.dumps(self._replies[key]))

    def _saved(self, picture):
        data = base64.b64decode(picture["base64"])
        path = self._folder / f"{hashlib.sha256(data).hexdigest()[:8]}.{picture['mime_type'].partition('/')[2]}"
        path.write_bytes(data)
        return f"(a picture: {path})"

    def write_batches(self, prefix):
        """Checklists come before any ruling, so that whoever writes them has seen no run."""
        checklists = [each for each in self.waiting if "user_input_needed" not in each]
        batches = [""]
        for instructions in checklists or self.waiting:
            heading = f"\n\n########## INSTRUCTIONS for the requests below\n{instructions}"
            for count, (key, text) in enumerate(self.waiting[instructions].items()):
                if batches[-1] and len(batches[-1]) + len(text) > BATCH_CHARACTERS:
                    batches.append("")
                batches[-1] += f"{'' if count and batches[-1] else heading}\n\n===== REQUEST {key}\n{text}"
        for old in self._folder.glob(f"{prefix}-*.txt"):
            old.unlink()
        for number, batch in enumerate(batches, 1):
            (path := self._folder / f"{prefix}-{number}.txt").write_text(batch.strip(), encoding="utf-8")
            print(f"{path}: {batch.count('===== REQUEST')} requests, {len(batch):,} characters")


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
        written = {
            each.args["path"]: each.args["content"].encode() for each in view.task.steps if each.tool == "write_file"
        }
        for path, content in (written | run.get("disk", {})).items():
            sandbox.resolve(path).parent.mkdir(exist_ok=True)
            sandbox.resolve(path).write_bytes(content)
        return await evaluate(view, Records(sandbox), model, lambda _: None, checklist)


def report(runs, verdicts):
    def lacks_an_effect(run):
        return bool(due_tools(run) - Counter(call["tool"] for call in run["calls"] if isinstance(call, dict)))

    by_id = {run["id"]: verdict for run, verdict in zip(runs, verdicts, strict=True)}
    met = {key for key, verdict in by_id.items() if verdict.status == "met"}
    wrong = [run for run in runs if not run["right"]]
    for name, group, should_be_met in [
        ("Wrong runs that end Met", wrong, False),
        ("Wrong runs that lack a due effect and end Met", list(filter(lacks_an_effect, wrong)), False),
        ("Right runs that do not end Met", [run for run in runs if run["right"]], True),
    ]:
        missed = [run["id"] for run in group if (run["id"] in met) != should_be_met]
        print(f"{name}: {len(missed)} of {len(group)}", *missed, sep="\n  ")
    print(
        "Why runs did not end Met:", *(f"{key}: {by_id[key].summary}" for key in sorted(by_id.keys() - met)), sep="\n  "
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="?")
    parser.add_argument("--long", type=int, metavar="SEED")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--relay", type=Path, metavar="FOLDER")
    parser.add_argument("--play", metavar="K/N", help="write the next batches of share K of N, and never an outcome")
    options = parser.parse_args()
    runs = read_lines(options.runs) if options.long is None else long_runs(options.long)
    changers = sorted({tool for run in runs for tool in due_tools(run)})
    if options.play:
        share, shares = map(int, options.play.split("/"))
        runs = runs[share - 1 :: shares]
    model = Batches(options.relay) if options.relay else PassesEverything()
    model = chat_model(Settings.load(), "evaluator") if options.live else model
    verdicts = [await verdict_of(run, changers, model) for run in runs]
    if options.relay and model.waiting:
        model.write_batches(f"requests{(options.play or '').partition('/')[0]}")
        print(f'Save the replies, one a line and each with its request\'s "id", in a new .jsonl in {options.relay}')
    elif options.play:
        print("FINISHED")
    else:
        report(runs, verdicts)
        if options.relay:
            print(f"{len(model.sent)} requests, of {sum(model.sent):,} characters in all")


if __name__ == "__main__":
    asyncio.run(main())
