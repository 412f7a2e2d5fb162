"""A conversation as its events leave it. The page, the command line, the guards and the evaluator all read this."""

from dataclasses import dataclass, field
from typing import Literal

from sidekick_core.conversation import events as e

DEFAULT_CRITERIA = "The answer is clear, correct and complete."

Said = e.TaskStarted | e.Answered | e.Steered | e.KeptGoing | e.SentBack
_TIMED = (e.ModelUsed, e.StepStarted, e.StepFinished, e.ApprovalAsked, e.Replied, e.Judged, e.Failed)


@dataclass
class Usage:
    calls: int = 0  # the worker's and the summariser's; the evaluator's are outside the cap
    tool_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = 0.0  # None once any call's price is unknown
    dearest_call: float = 0.0
    seconds: float = 0.0  # spent working, not waiting for the user

    def add(self, used: e.ModelUsed) -> None:
        self.calls += used.role != "evaluator"
        self.input_tokens += used.input_tokens
        self.cached_tokens += used.cached_tokens
        self.output_tokens += used.output_tokens
        self.dollars = None if self.dollars is None or used.dollars is None else self.dollars + used.dollars
        self.dearest_call = max(self.dearest_call, used.dollars or 0.0)


@dataclass
class Step:
    id: str
    number: int  # within its task, from 1
    tool: str
    args: e.Args  # as the model passed them
    wording: str
    reads: bool
    acts: bool
    at: float
    batch: int = 0  # the same for the calls of one reply of the model
    intended: e.Effect | None = None
    asked: e.ApprovalAsked | None = None  # the latest card
    decided: e.Decided | None = None  # the decision on that card
    launched: bool = False
    outcome: e.Outcome | None = None
    ended: float = 0.0
    result: str = ""
    withheld: str = ""  # why it was never tried
    facts: e.Facts = field(default_factory=e.Facts)

    @property
    def card(self) -> e.Approval | None:
        """The latest card, as the user's edit left it."""
        return (self.decided and self.decided.approval) or (self.asked.approval if self.asked else None)

    @property
    def final_args(self) -> e.Args:
        """The arguments that run: the user's edit, else the card's, else the model's."""
        if self.decided and self.decided.args is not None:
            return self.decided.args
        return (self.asked and self.asked.approval.args) or self.args

    @property
    def effects(self) -> list[e.Effect]:
        """What it changed or was to change: as its tool reports, else by its arguments, else by its card."""
        if self.outcome == "done" and self.card and self.card.kind == "browser":
            return self.facts.effects  # an approved Delete may only have opened a dialog
        effect = self.intended or (self.card and self.card.effect)
        return self.facts.effects or ([effect] if effect else [])

    @property
    def waiting(self) -> bool:
        return self.asked is not None and self.decided is None and self.outcome is None


@dataclass
class Turn:
    """From the user's message to the verdict, over as many attempts as it takes."""

    opening: e.TaskStarted | e.Answered | e.KeptGoing
    state: Literal["open", "stopped", "failed", "judged"] = "open"
    dialogue: list[e.Steered | e.Replied] = field(default_factory=list)  # steers, and the answers that they followed
    steps: list[Step] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    attempts: int = 1
    reply: e.Replied | None = None  # the current attempt's
    verdict: e.Verdict | None = None
    capped: bool = False
    failure: str = ""

    @property
    def steering(self) -> list[e.Steered]:
        return [said for said in self.dialogue if isinstance(said, e.Steered)]

    @property
    def asides(self) -> list[e.Steered | e.Replied]:
        """All that was said between the opening and the current answer."""
        return [said for said in self.dialogue if said is not self.reply]

    @property
    def lacks_answer(self) -> e.Ending:
        """Why a judged turn has no whole answer, if it has none."""
        return self.reply.ending if self.verdict and self.reply and not self.capped else ""

    def withdraw_reply(self) -> None:
        """The worker will answer anew. An answer that the user has responded to stays in the dialogue."""
        if self.dialogue and self.dialogue[-1] is self.reply:
            self.dialogue.pop()
        self.reply = None


@dataclass
class Task:
    started: e.TaskStarted
    criteria: str  # all that were given, one a line
    turns: list[Turn] = field(default_factory=list)
    plans: list[tuple[int, list[e.Todo]]] = field(default_factory=list)  # each with the batch of steps beside it
    usage: Usage = field(default_factory=Usage)
    spent: Usage = field(default_factory=Usage)  # against the budget, which is renewed when the user goes on past a cap

    @property
    def todos(self) -> list[e.Todo]:
        return self.plans[-1][1] if self.plans else []

    @property
    def steps(self) -> list[Step]:
        return [step for turn in self.turns for step in turn.steps]

    @property
    def user_words(self) -> list[str]:
        """The request, then each answer and steer, in order."""
        words = [self.started.request]
        for turn in self.turns:
            if isinstance(turn.opening, e.Answered):
                words.append(turn.opening.text)
            words += [steer.text for steer in turn.steering]
        return words


@dataclass
class View:
    tasks: list[Task] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    events: list[e.Event] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)  # everything that the worker is to hear, in order
    stop_asked: bool = False

    @classmethod
    def of(cls, events: list[e.Event]) -> "View":
        view = cls()
        for event in events:
            view.apply(event)
        return view

    @property
    def cursor(self) -> int:
        return len(self.events)

    @property
    def task(self) -> Task:
        return self.tasks[-1]

    @property
    def turn(self) -> Turn:
        return self.task.turns[-1]

    @property
    def pending(self) -> list[Step]:
        return [step for step in self.turn.steps if step.waiting] if self.tasks else []

    def apply(self, event: e.Event) -> None:
        if isinstance(event, Said):
            self.said.append(event)
        if isinstance(event, e.TaskStarted):
            self.tasks.append(Task(event, event.criteria))
        if isinstance(event, e.TaskStarted | e.Answered | e.KeptGoing):
            self.task.turns.append(Turn(event))
            self.stop_asked = False
        if isinstance(event, e.Answered | e.Steered) and event.criteria:
            self.task.criteria = f"{self.task.criteria or DEFAULT_CRITERIA}\n{event.criteria}"
        if isinstance(event, _TIMED):
            self.task.usage.seconds += max(0.0, event.at - self.events[-1].at)
        self._apply_to_turn(event, self.task, self.turn)
        self.events.append(event)

    def _apply_to_turn(self, event: e.Event, task: Task, turn: Turn) -> None:
        match event:
            case e.Steered():
                turn.dialogue.append(event)
            case e.KeptGoing() | e.Answered() if task.turns[-2].capped:
                task.spent = Usage()
            case e.Resumed():
                turn.withdraw_reply()
                turn.state, turn.failure, self.stop_asked = "open", "", False
                turn.verdict, turn.capped = None, False  # an Unchecked one is being retried
            case e.ModelUsed():
                task.usage.add(event)
                task.spent.add(event)
            case e.PlanChanged():
                task.plans.append((task.usage.calls, event.todos))
            case e.StepStarted():
                task.usage.tool_calls += 1
                task.spent.tool_calls += 1
                number = task.usage.tool_calls
                step = Step(
                    event.step, number, event.tool, event.args, event.wording, event.reads, event.acts, event.at
                )
                step.batch, step.intended = task.usage.calls, event.effect
                self.steps[step.id] = step
                turn.steps.append(step)
            case e.ApprovalAsked():
                self.steps[event.step].asked, self.steps[event.step].decided = event, None
            case e.Decided():
                for step in turn.steps:
                    if step.asked and step.asked.action == event.action:
                        step.decided = event
            case e.StepLaunched():
                step = self.steps[event.step]
                step.launched, step.intended = True, event.effect or step.intended
            case e.StepFinished():
                step = self.steps[event.step]
                step.outcome, step.result, step.facts = event.outcome, event.result, event.facts
                step.withheld, step.ended = event.withheld, event.at
            case e.Replied():
                turn.dialogue.insert(len(turn.dialogue) - event.overtaken_by, event)
                turn.reply = None if event.overtaken_by else event
            case e.SentBack():
                turn.attempts += 1
                turn.withdraw_reply()
            case e.Judged():
                turn.state, turn.verdict, turn.capped = "judged", event.verdict, event.capped
            case e.Noticed():
                turn.notices.append(event.text)
            case e.StopAsked():
                self.stop_asked = True
            case e.Stopped():
                turn.state = "stopped"
            case e.Failed():
                turn.state, turn.failure = "failed", event.text
