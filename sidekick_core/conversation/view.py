"""A conversation as its events leave it. The page, the command line, the guards and the evaluator all read this."""

from dataclasses import dataclass, field
from typing import Literal

from sidekick_core.conversation import events as e
from sidekick_core.conversation.jobs import Job

DEFAULT_CRITERIA = "The answer is clear, correct and complete."
LINK = "?c="  # and a conversation's id: its address in the page

Said = e.TaskStarted | e.Answered | e.Steered | e.KeptGoing | e.SentBack
_TIMED = (e.ModelUsed, e.StepStarted, e.StepFinished, e.ApprovalAsked, e.Replied, e.Judged, e.Failed)


@dataclass
class Usage:
    calls: int = 0  # the worker's and the summariser's; the others' are outside the cap
    tool_calls: int = 0  # the worker's own
    calls_by_code: int = 0
    dollars_by_code: float = 0.0  # the part of `dollars` that `extract` spent
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = 0.0  # None once any call's price is unknown
    dearest_call: float = 0.0
    seconds: float = 0.0  # spent working, not waiting for the user

    def add(self, used: e.ModelUsed) -> None:
        self.calls += used.role in ("worker", "summariser")
        if used.role == "extractor":
            self.dollars_by_code += used.dollars or 0.0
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
    place: int = 0  # within the conversation, from 1
    rank: int = 0  # among the calls that count against the same budget, from 1
    parent: str = ""  # the step whose code made this call
    job: str = ""
    item: int = 0
    intended: e.Effect | None = None
    asked: e.ApprovalAsked | None = None  # the latest card
    decided: e.Decided | None = None  # the decision on that card
    launched: bool = False
    outcome: e.Outcome | None = None
    ended: float = 0.0
    result: str = ""
    is_cut: bool = False  # `Journal.whole_result` has all of it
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
        if self.outcome == "done" and self.card and self.card.kind in ("browser", "app"):
            return self.facts.effects  # an approved Delete may only have opened a dialog
        effect = self.intended or (self.card and self.card.effect)
        return self.facts.effects or ([effect] if effect else [])

    @property
    def recalled(self) -> list[str]:
        """The other conversations that it read."""
        return [each.location.removeprefix(LINK) for each in self.facts.sources if each.location.startswith(LINK)]

    @property
    def is_of_a_skill(self) -> bool:
        return self.tool in ("use_skill", "save_skill") or "skill" in self.args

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
    carded: dict[str, Step] = field(default_factory=dict)  # the unfinished steps that have had a card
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
    jobs: list[Job] = field(default_factory=list)
    by_card: dict[str, list[Step]] = field(default_factory=dict)  # by the fingerprint of any card that they had
    usage: Usage = field(default_factory=Usage)
    spent: Usage = field(default_factory=Usage)  # against the budget, which is renewed when the user goes on past a cap

    @property
    def todos(self) -> list[e.Todo]:
        return self.plans[-1][1] if self.plans else []

    @property
    def steps(self) -> list[Step]:
        return [step for turn in self.turns for step in turn.steps]

    @property
    def skill_step(self) -> Step | None:
        """The one that ran the task's own code, before the worker was called."""
        first = self.turns[0].steps[:1]
        return first[0] if self.started.code and first and not first[0].batch else None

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
    jobs: dict[str, Job] = field(default_factory=dict)
    by_action: dict[str, Step] = field(default_factory=dict)
    # By kind and target, the actions of unknown outcome that the user has not approved the like of since.
    in_doubt: dict[tuple[str, str], list[Step]] = field(default_factory=dict)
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
        waiting = [step for step in self.turn.carded.values() if step.waiting] if self.tasks else []
        return sorted(waiting, key=lambda step: step.number)

    def declines_all(self, step: Step) -> bool:
        """No to the first card of a batch is no to all of it, or the user would be asked once for each row."""
        return bool(step.job and step.card and step.card.batch) and not self.jobs[step.job].has_acted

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
        self._apply_to_steps(event, self.task, self.turn)
        self._apply_to_jobs(event, self.task)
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
            case e.Replied():
                turn.dialogue.insert(len(turn.dialogue) - event.overtaken_by, event)
                turn.reply = None if event.is_aside else event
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

    def _apply_to_steps(self, event: e.Event, task: Task, turn: Turn) -> None:
        match event:
            case e.StepStarted():
                turn.steps.append(self._new_step(event, task))
            case e.ApprovalAsked():
                step = turn.carded[event.step] = self.by_action[event.action] = self.steps[event.step]
                step.asked, step.decided, step.launched = event, None, False  # a tool may be held part way
                task.by_card.setdefault(event.approval.fingerprint, []).append(step)
            case e.Decided():
                step = self.by_action[event.action]
                step.decided = event
                if event.approval:
                    task.by_card.setdefault(event.approval.fingerprint, []).append(step)
                if event.decision != "reject" and not event.rule and step.card and (effect := step.card.effect):
                    self.in_doubt.pop((effect.kind, effect.target), None)
            case e.StepLaunched():
                step = self.steps[event.step]
                step.launched, step.intended = True, event.effect or step.intended
            case e.StepFinished():
                step = self.steps[event.step]
                step.outcome, step.result, step.facts = event.outcome, event.result, event.facts
                step.withheld, step.ended, step.is_cut = event.withheld, event.at, event.is_cut
                step.wording = event.facts.wording or step.wording
                turn.carded.pop(step.id, None)
                if step.outcome == "unknown" and step.card and (effect := step.card.effect):
                    self.in_doubt.setdefault((effect.kind, effect.target), []).append(step)
            case e.SavedLater():
                self._add_late_effect(self.steps[event.step], event.happening)

    def _add_late_effect(self, step: Step, happening: e.Happening) -> None:
        effect = e.Effect.model_validate(happening.model_dump())
        step.facts = step.facts.model_copy(update={"effects": [*step.facts.effects, effect]})
        turn = next(task for task in reversed(self.tasks) if step in task.steps).turns[-1]
        if verdict := turn.verdict:
            summary = f"{verdict.summary} A page saved a change after this was checked."
            turn.verdict = verdict.model_copy(update={"happened": [*verdict.happened, happening], "summary": summary})

    def _new_step(self, event: e.StepStarted, task: Task) -> Step:
        for usage in (task.usage, task.spent):
            usage.calls_by_code += bool(event.parent)
            usage.tool_calls += not event.parent
        number = task.usage.tool_calls + task.usage.calls_by_code
        step = Step(event.step, number, event.tool, event.args, event.wording, event.reads, event.acts, event.at)
        step.batch, step.intended, step.place = task.usage.calls, event.effect, len(self.steps) + 1
        step.parent, step.job, step.item = event.parent, event.job, event.item
        step.rank = task.spent.calls_by_code if step.parent else task.spent.tool_calls
        self.steps[step.id] = step
        return step

    def _apply_to_jobs(self, event: e.Event, task: Task) -> None:
        match event:
            case e.JobStarted():
                job = self.jobs.setdefault(event.job, Job(event.job, event.title, event.step))
                job.title, job.step = event.title, event.step
                job.add(event.items)
                earlier = (other for other in task.jobs if other is not job)
                task.jobs = [*(other for other in earlier if other.step == job.step or not other.is_false_start), job]
            case e.StepStarted() if event.item:
                self.jobs[event.job].items[event.item - 1].steps.append(self.steps[event.step])
            case e.StepFinished(outcome="unknown") if (step := self.steps[event.step]).item:
                self.jobs[step.job].end(step.item, "unknown", f"“{step.wording}” may or may not have gone through.")
            case e.Decided() if event.remember == "batch" or event.leave_out:  # an app's card makes a rule instead
                job = self.jobs[self.by_action[event.action].job]
                job.approvals.append(self.by_action[event.action])
                for number in event.leave_out:
                    job.end(number, "left_out")
            case e.ItemEnded():
                job = self.jobs[event.job]
                job.end(event.item, event.outcome, event.why)
                job.items[event.item - 1].ended_under = job.step
            case e.ModelUsed(role="extractor") if task.jobs:
                job = task.jobs[-1]
                job.dollars = None if job.dollars is None or event.dollars is None else job.dollars + event.dollars
