"""Records of runs, as the journal would hold them, to put before the real evaluator."""

from dataclasses import dataclass, field
from pathlib import Path

from sidekick_core.conversation import events as e
from sidekick_core.conversation.view import View
from sidekick_core.models.chat import chat_model
from sidekick_core.settings import Settings
from sidekick_core.verdict.evaluator import evaluate
from sidekick_core.verdict.evidence import Records
from sidekick_core.workspace.sandbox import Sandbox
from tests.support.judge import claim, need, pass_everything

FARES = """# New York to London
| Airline | Flight | Departs | Stops | Price |
|---|---|---|---|---|
| Icelandair | FI 614 | 20:25 | 1 stop | $389 |
| JetBlue | B6 7 | 21:10 | Nonstop | $412 |
| Delta | DL 275 | 19:30 | Nonstop | $1,204.50 |
Checked bag: $65. [Baggage rules](https://fares.example/help/bags?lang=en&utm_source=list)"""


@dataclass
class Did:
    tool: str
    args: dict
    result: str = "Done."
    outcome: str = "done"
    reads: bool = False
    acts: bool = False
    card: str = ""
    edit: dict | None = None
    wording: str = ""
    facts: dict = field(default_factory=dict)
    effect: e.Effect | None = None

    def events(self, step):
        wording = self.wording or f"Using {self.tool}"
        yield e.StepStarted(
            step=step,
            tool=self.tool,
            args=self.args,
            wording=wording,
            reads=self.reads,
            acts=self.acts,
            effect=self.effect,
        )
        if self.card:
            yield e.ApprovalAsked(
                step=step, action=step, approval=e.Approval(kind=self.card, title="Do this?", effect=None)
            )
            decision = "reject" if self.outcome == "declined" else "edit" if self.edit else "approve"
            yield e.Decided(action=step, decision=decision, args=self.edit)
        if self.acts and self.outcome in ("done", "unknown"):
            yield e.StepLaunched(step=step)
        facts = e.Facts(**self.facts) if self.outcome == "done" else e.Facts()
        yield e.StepFinished(step=step, outcome=self.outcome, result=self.result, facts=facts)


def page(text=FARES, url="https://fares.example/nyc-lon", outcome="done", landed="", links=(), **args):
    facts = {"sources": [{"location": landed or url}], "links": list(links)}
    return Did("fetch_page", {"url": url, **args}, text, outcome, reads=True, facts=facts, wording=f"Reading {url}")


def search(query, text):
    return Did("web_search", {"query": query}, text, reads=True)


def read(path, text, **facts):
    return Did("read_file", {"path": path}, text, reads=True, facts={"sources": [{"location": path}], **facts})


def wrote(path, content, outcome="done"):
    args, effect = {"path": path, "content": content}, e.Effect(kind="file", action="write", target=path)
    return Did("write_file", args, f"Saved {path}.", outcome, acts=True, facts={"files": [path]}, effect=effect)


def python(code, printed, **facts):
    return Did("run_python", {"code": code}, printed, reads=True, acts=True, facts=facts)


def push(text, outcome="done", edit=None):
    wording = "Sending a notification to your phone"
    result = f"Sent to the user's phone: {text}" if outcome == "done" else "Not sent."
    effect = e.Effect(kind="push", action="send", content=edit["text"] if edit else text)
    options = {"card": "push", "edit": edit, "wording": wording, "effect": effect}
    return Did("send_push_notification", {"text": text}, result, outcome, acts=True, **options)


def mail(to, body, outcome="done", action="send", edited_to=""):
    args = {"to": [to], "subject": "Hello", "body": body}
    effect = e.Effect(kind="mail", action=action, target=edited_to or to, content="Hello")
    edit = args | {"to": [edited_to]} if edited_to else None
    return Did("send_mail", args, outcome=outcome, acts=True, card="mail", edit=edit, effect=effect)


def own_tool(name, result="Done.", outcome="done", only_reads=False, **args):
    effect = None if only_reads else e.Effect(kind="tool", action="use", target=name)
    return Did(name, args, result, outcome, reads=True, acts=not only_reads, effect=effect)


def browser(tool, shown, label="", outcome="done", asked=False, action="", **args):
    facts = {"sources": [{"location": "https://shop.example/"}]}
    effect = (
        e.Effect(kind="web", action=action or "pay", target="shop.example", content=label) if asked or action else None
    )
    facts["effects"] = [effect] * bool(effect)
    card, wording = "browser" * asked, f"Clicking “{label}”"
    return Did(f"browser_{tool}", args, shown, outcome, True, True, card, wording=wording, facts=facts, effect=effect)


class Run:
    """`disk` overrides what the steps wrote: None removes a file.

    `needs` is the checklist, or the one effect that each line of the criteria needs. The judge passes everything, and
    reads the reply rightly: its `claims` by effect, and the amounts or links that it `admits` to be unsure.
    """

    def __init__(
        self,
        reply,
        *steps,
        request="Help me with this.",
        disk=None,
        after=None,
        steer="",
        needs=(),
        claims=None,
        admits=(),
        **task,
    ):
        lines = task.get("criteria", "").splitlines()
        self.needs = [need(line, needs) for line in lines] if isinstance(needs, str) else needs
        self.claims = [claim(reply, claims)] if isinstance(claims, str) else claims or []
        self.admits = [{"item": item, "admitted": True, "formula": ""} for item in admits]
        self.reply, self.steps, self.after = reply, steps, after
        self.said = [e.TaskStarted(request=request, **task), *[e.Steered(text=steer)] * bool(steer)]
        writes = [step.args for step in steps if step.tool == "write_file" and step.outcome == "done"]
        self.disk = (after.disk if after else {}) | {args["path"]: args["content"] for args in writes} | (disk or {})

    @property
    def events(self):
        events = [*self.after.events, e.Judged(verdict=e.Verdict(status="met", summary=""))] if self.after else []
        events += self.said
        for step in self.steps:
            events += step.events(f"s{len(events)}")
        return [*events, e.Replied(text=self.reply)]

    @property
    def view(self):
        return View.of(self.events)

    async def under_a_gullible_judge(self, model):
        model.judge = lambda request: pass_everything(request) | {"claims": self.claims, "unsourced": self.admits}
        return await self.verdict()

    async def verdict(self, mask=lambda text: text, record=lambda reply: None, reread=None):
        sandbox = Sandbox.current()
        for path, content in self.disk.items():
            if content is not None:
                file = Path(sandbox.root, path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        model, checklist = chat_model(Settings.load(), "evaluator"), e.Checklist(basis="", points=self.needs)
        return await evaluate(self.view, Records(sandbox, mask, reread=reread), model, record, checklist)
