"""A conversation as a Markdown file, with its verdicts and sources."""

import re
from textwrap import indent
from urllib.parse import quote

from sidekick_core.conversation import events as e
from sidekick_core.conversation.happenings import for_the_user, happenings
from sidekick_core.conversation.jobs import Item
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.lasting_text import reveal_addresses
from sidekick_core.conversation.times import in_words
from sidekick_core.conversation.verdicts import VERDICT_NAMES
from sidekick_core.conversation.view import Step, Task, Turn
from sidekick_core.errors import SidekickError

OUTCOMES = {"failed": "failed", "declined": "declined", "unknown": "outcome unknown", None: "not finished"}
DECISIONS = {"approve": "approved", "edit": "approved with changes", "reject": "declined"}
# A tag other than an autolink or a line break, a picture, or a link that is neither to the web nor to a plain path.
_ACTIVE = re.compile(
    r"<(?!(?:https?://[^\s<>\"']+|br ?/?)>)[A-Za-z/!?]|!\[|\][(:][\s<>]*+(?!https?://)[^\s/)]{0,200}[:&\\]"
)


def as_markdown(conversation_id: str) -> str:
    """Addresses are written out; card numbers stay placeholders."""
    journal = Journal(conversation_id)
    rows = journal.database.query("SELECT title FROM conversations WHERE id = ?", (conversation_id,))
    if not rows:
        raise SidekickError("There is no such conversation to export.")
    blocks = [f"# {_line(rows[0]['title'])}", *(block for task in journal.view.tasks for block in _task(task))]
    return reveal_addresses(journal, "\n\n".join(filter(None, blocks))) + "\n"


def _task(task: Task) -> list[str]:
    started = task.started
    blocks = [f"## You, {in_words(started.at)}", _said(started.request, started.attachments)]
    if started.criteria:
        blocks += ["**Done means**", _said(started.criteria)]
    for turn in task.turns:
        blocks += _turn(turn, task.steps)
    for job in task.jobs:
        blocks += _section(f"{_line(job.title)}: {job.progress}", [_item(item) for item in job.items])
    sources = {source.location: source for step in task.steps for source in step.facts.sources}
    files = dict.fromkeys(path for step in task.steps for path in [*step.facts.files, *step.facts.images])
    blocks += _section("Sources", [_source(source) for source in sources.values()])
    return blocks + _section("Files", [_line(path) for path in files])


def _turn(turn: Turn, steps: list[Step]) -> list[str]:
    blocks = []
    if isinstance(turn.opening, e.Answered):
        blocks += _message("You", turn.opening)
    for said in turn.asides:
        if isinstance(said, e.Steered):
            blocks += _message("You, while it worked", said)
        else:
            when = "until you stopped it" if said.ending == "stopped" else "before your message"
            blocks += [f"### Sidekick, {when} (not checked)", _reply(said.text)]
    blocks += _section("Steps", [_step(step) for step in turn.steps if not step.item])
    blocks += _section("Notices", [_line(notice) for notice in turn.notices])
    if turn.reply:
        blocks += ["### Sidekick", _reply(turn.reply.text)]
    lines = (turn.verdict and turn.verdict.what_happened) or [each.line for each in happenings(turn.steps)]
    happened = _section("What happened", [_line(line) for line in lines])
    if turn.verdict:
        return blocks + _verdict(for_the_user(turn.verdict, steps)) + happened
    ending = {"stopped": "Stopped", "failed": "Failed"}.get(turn.state, "Not finished")
    return [*blocks, f"### {ending}", _line(turn.failure), *happened]


def _message(heading: str, said: e.Answered | e.Steered) -> list[str]:
    blocks = [f"### {heading}", _said(said.text, said.attachments)]
    return [*blocks, "**Done also means**", _said(said.criteria)] if said.criteria else blocks


def _verdict(verdict: e.Verdict) -> list[str]:
    lines = []
    for point in verdict.points:
        lines.append(f"- **{'Met' if point.met else 'Not met'}:** {_line(point.criterion)} — {_line(point.reason)}")
        lines += [f"  - “{_line(cited.quote)}” ({_line(cited.origin or cited.source)})" for cited in point.evidence]
    lines += [f"- **No source for:** {_line(amount)}" for amount in verdict.unconfirmed]
    lines += [f"- **Left undone:** {_line(action)}" for action in verdict.undone]
    return [
        f"### Verdict: {VERDICT_NAMES[verdict.status]}",
        _line(verdict.summary),
        "\n".join(lines),
        _line(verdict.coverage),
    ]


def _step(step: Step) -> str:
    is_by_rule = step.decided.rule if step.decided else step.facts.rule and step.effects
    notes = ["allowed by a rule"] if is_by_rule else [DECISIONS[step.decided.decision]] if step.decided else []
    if step.withheld:
        notes.append(f"not run: {_line(step.withheld)}")
    elif step.outcome != "done":
        notes.append("waiting for approval" if step.waiting else OUTCOMES[step.outcome])
    line = _line(step.wording) + (f" ({', '.join(dict.fromkeys(notes))})" if notes else "")
    if step.decided and step.decided.message:
        line += f". You said: “{_line(step.decided.message)}”"
    if step.facts.extracted and step.facts.sources:
        line += f", from {', '.join(map(_source, step.facts.sources))}"
    for each in step.facts.extracted:
        line += f"\n  - {_line(each.field)}: {_line(each.in_words)}" + (
            f" (“{_line(each.quote)}”)" if each.quote else ""
        )
    return line


def _item(item: Item) -> str:
    why = "" if any(step.outcome == "failed" for step in item.steps) else item.why  # a tool's words advise the model
    head = f"{_line(item.label)}: {item.outcome.replace('_', ' ')}. {_line(why)}".rstrip()
    return "\n".join([head, *(indent(f"- {_step(step)}", "  ") for step in item.steps)])


def _source(source: e.Source) -> str:
    text = _line(source.title or source.location)
    if re.match(r"(?i)https?://", source.location):
        text = f"[{text}]({quote(source.location, safe='%/:=&?~#+!$,;@*')})"
    elif source.title:
        text += f" ({_line(source.location)})"
    return f"{text}, {_line(source.published)}" if source.published else text


def _section(heading: str, items: list[str]) -> list[str]:
    return [f"### {heading}", "\n".join(f"- {item}" for item in items)] if items else []


def _said(text: str, attachments: list[str] | None = None) -> str:
    lines = [*text.splitlines(), *(f"Attached: {path}" for path in attachments or [])]
    return "\n".join(f"> {_line(line)}  " if line.strip() else ">" for line in lines).rstrip()


def _line(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = re.sub(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)|^[#+=-]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)


def _reply(text: str) -> str:
    """The reply keeps its Markdown, unless a viewer would then run or fetch something, or lose the verdict."""
    from markdown_it import MarkdownIt

    # Parsers differ on deep nesting and ragged tables, so only a plain code block is trusted to hide markup.
    tokens, lines = MarkdownIt().disable("inline").parse(f"{text}\n\n# end"), re.split(r"\r\n?|\n", text)
    blocks = (token.map for token in tokens if token.type == "fence" and token.map)
    code = {line for start, end in blocks if lines[start].startswith("```") for line in range(start + 1, end)}
    prose = "\n".join(line for number, line in enumerate(lines) if number not in code)
    if not _ACTIVE.search(prose) and tokens[-1].type == "heading_close":
        return text
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
