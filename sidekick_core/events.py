"""What the journal records. Events are appended and never changed, and their text is always masked."""

import hashlib
import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

Args = dict[str, Any]
Outcome = Literal["done", "failed", "declined", "unknown"]
VerdictStatus = Literal["met", "needs_you", "not_met", "unchecked"]
DecisionType = Literal["approve", "edit", "reject"]


class Source(BaseModel):
    """Something that a step read: a page's URL, a file's path or a message."""

    location: str
    title: str = ""
    published: str = ""


class Facts(BaseModel):
    """What a tool tells Sidekick, not the model, about one call. Paths are relative to the sandbox."""

    sources: list[Source] = []
    links: list[str] = []  # URLs that were on a page or in a redirect but are not in the result's text
    files: list[str] = []  # written
    images: list[str] = []  # written, and to be shown in the chat
    saw_image: bool = False  # the result gave the model a picture
    private: bool = False  # the result holds the user's mail or own files


class Approval(BaseModel):
    """The card that the user decides on."""

    kind: Literal["push", "help", "browser", "mail", "visit", "card", "memory", "schedule", "tool"]
    title: str  # a question: "Send this to your phone?"
    details: list[tuple[str, str]] = []  # label and value
    decisions: list[DecisionType] = ["approve", "reject"]
    args: Args | None = None  # what will really run, where that is not what the model passed
    editable: list[str] = []  # the arguments that Edit may change
    warnings: list[str] = []
    site: str = ""
    image: str = ""  # a data: URI
    witness: str = ""  # anything else that must be unchanged on approval, such as the hash of an attachment

    @property
    def fingerprint(self) -> str:
        """Equal for two cards exactly when a decision on one holds for the other."""
        shown = self.model_dump_json(include={"kind", "title", "details", "args", "site", "witness"})
        return hashlib.sha256(shown.encode()).hexdigest()[:16]


class Quote(BaseModel):
    source: str  # "reply", "step:N" or "file:PATH"
    quote: str
    origin: str = ""  # the source in plain words


class Point(BaseModel):
    criterion: str
    kind: Literal["answer", "action"] = "answer"
    evidence: list[Quote] = []
    reason: str
    met: bool


class Verdict(BaseModel):
    status: VerdictStatus
    summary: str  # a sentence or two for the user
    points: list[Point] = []
    feedback: str = ""  # for the worker; empty when another attempt cannot help
    unconfirmed: list[str] = []  # amounts that passed without a source
    undone: list[str] = []  # actions that were declined


class Todo(BaseModel):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class _Event(BaseModel):
    at: float = Field(default_factory=time.time)


class TaskStarted(_Event):
    type: Literal["task"] = "task"
    request: str
    criteria: str = ""
    attachments: list[str] = []
    background: str = ""  # for the models only: remembered facts, the last result of a standing errand
    unasked: list[str] = []  # tools that the user lets this task use without approval
    max_dollars: float | None = None


class Answered(_Event):
    """The user answers the worker's question, which opens a new turn of the same task."""

    type: Literal["answer"] = "answer"
    text: str
    attachments: list[str] = []


class Steered(_Event):
    type: Literal["steer"] = "steer"
    text: str
    criteria: str = ""  # replaces the task's criteria when given
    attachments: list[str] = []


class KeptGoing(_Event):
    """The user grants a task that reached its cap a fresh budget, in a new turn."""

    type: Literal["keep_going"] = "keep_going"


class Resumed(_Event):
    type: Literal["resumed"] = "resumed"


class ModelUsed(_Event):
    type: Literal["model"] = "model"
    role: Literal["worker", "evaluator", "summariser"]
    model: str
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None  # None where the price is unknown


class PlanChanged(_Event):
    type: Literal["plan"] = "plan"
    todos: list[Todo]


class StepStarted(_Event):
    type: Literal["step"] = "step"
    step: str
    tool: str
    args: Args
    wording: str
    reads: bool = False
    acts: bool = False


class ApprovalAsked(_Event):
    type: Literal["ask"] = "ask"
    step: str
    action: str  # names this one card, so that a decision cannot land on another
    approval: Approval


class Decided(_Event):
    type: Literal["decision"] = "decision"
    action: str
    decision: DecisionType
    message: str = ""
    args: Args | None = None


class StepLaunched(_Event):
    """Written just before an action runs. With no StepFinished after it, its outcome is unknown."""

    type: Literal["launch"] = "launch"
    step: str


class StepFinished(_Event):
    type: Literal["result"] = "result"
    step: str
    outcome: Outcome
    result: str
    facts: Facts = Facts()


class Replied(_Event):
    type: Literal["reply"] = "reply"
    text: str


class SentBack(_Event):
    """The evaluator's feedback, which starts another attempt."""

    type: Literal["feedback"] = "feedback"
    feedback: str


class Judged(_Event):
    type: Literal["verdict"] = "verdict"
    verdict: Verdict
    capped: bool = False


class Noticed(_Event):
    type: Literal["notice"] = "notice"
    text: str


class StopAsked(_Event):
    """Reaches a run in another process, which watches the journal."""

    type: Literal["stop_asked"] = "stop_asked"


class Stopped(_Event):
    type: Literal["stopped"] = "stopped"


class Failed(_Event):
    type: Literal["failed"] = "failed"
    text: str


Event = (
    TaskStarted
    | Answered
    | Steered
    | KeptGoing
    | Resumed
    | ModelUsed
    | PlanChanged
    | StepStarted
    | ApprovalAsked
    | Decided
    | StepLaunched
    | StepFinished
    | Replied
    | SentBack
    | Judged
    | Noticed
    | StopAsked
    | Stopped
    | Failed
)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
