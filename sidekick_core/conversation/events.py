"""What the journal records. Events are appended and never changed, and their text is always masked.

Only a card's screenshot expires. A release may add types, and fields with defaults, so that stored events still load.
"""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from sidekick_core.conversation.approvals.cards import Approval as Approval
from sidekick_core.conversation.approvals.cards import DecisionType as DecisionType
from sidekick_core.conversation.effects import Effect as Effect
from sidekick_core.conversation.verdicts import Checklist as Checklist
from sidekick_core.conversation.verdicts import Happening as Happening
from sidekick_core.conversation.verdicts import JudgedPoint as JudgedPoint
from sidekick_core.conversation.verdicts import Quote as Quote
from sidekick_core.conversation.verdicts import Verdict as Verdict
from sidekick_core.conversation.verdicts import VerdictStatus as VerdictStatus

Args = dict[str, Any]
Ending = Literal["", "refused", "cut_off", "empty", "out_of_calls", "stopped"]  # why a reply is not a finished answer
Outcome = Literal["done", "failed", "declined", "unknown"]
ItemOutcome = Outcome | Literal["left_out"]
FACTS_HEADING = "The user asked you to remember:"


class Source(BaseModel):
    """Something that a step read: a page's URL, a file's path or a message."""

    location: str
    title: str = ""
    published: str = ""
    is_error: bool = False  # the site answered with an error page, which does not vouch for its address


class Extracted(BaseModel):
    """One value that `extract` took from a text, or did not find."""

    field: str
    value: Any = None
    quote: str = ""  # found by code in the text; for a picture, in the model's own transcript of it

    @property
    def in_words(self) -> str:
        if self.value is None:
            return "Not found"
        if isinstance(self.value, bool):
            return "Yes" if self.value else "No"
        return ", ".join(map(str, self.value)) if isinstance(self.value, list) else str(self.value)


class Facts(BaseModel):
    """What a tool tells Sidekick, not the model, about one call. Paths are relative to the sandbox."""

    effects: list[Effect] = []  # what really changed, where the arguments do not tell
    sources: list[Source] = []
    links: list[str] = []  # URLs that were on a page or in a redirect but are not in the result's text
    files: list[str] = []  # written
    images: list[str] = []  # written, and to be shown in the chat
    retrieved: str = ""  # the day that the result is stamped with, which is no part of what was read
    saw_image: bool = False  # the result gave the model a picture
    rule: str = ""  # in words, the grant under which its effects needed no card
    private: bool | None = None  # where the tool does not say, all that it read is, unless that was the public web
    extracted: list[Extracted] = []
    wording: str = ""  # of the step, where only running it showed what it acted on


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
    facts: list[str] = []  # the remembered facts that the background begins with
    background_is_public: bool = False  # apart from those, nothing in it is private
    unasked: list[str] = []  # tools that the user lets this task use without approval
    max_dollars: float | None = None
    standing: bool = False  # it is a run of a standing errand
    skill: str = ""
    code: str = ""  # that skill's, with its values, which runs before any call to the worker

    @model_validator(mode="before")
    @classmethod
    def _with_facts_of_older_formats(cls, stored: Any) -> Any:
        heading, *lines = stored.get("background", "").partition("\n\n")[0].split("\n")
        return {"facts": [line.removeprefix("- ") for line in lines]} | stored if heading == FACTS_HEADING else stored


class Answered(_Event):
    """The user answers the worker's question or carries an ended task on, which opens a new turn of that task."""

    type: Literal["answer"] = "answer"
    text: str
    criteria: str = ""  # added to the task's
    attachments: list[str] = []


class Steered(_Event):
    type: Literal["steer"] = "steer"
    text: str
    criteria: str = ""  # added to the task's
    attachments: list[str] = []


class KeptGoing(_Event):
    """The user lets a task that ended go on in a new turn, with a fresh budget if it had reached its cap."""

    type: Literal["keep_going"] = "keep_going"
    retry: bool = False  # the model gave no whole answer, and is to try again


class Resumed(_Event):
    type: Literal["resumed"] = "resumed"


class ModelUsed(_Event):
    type: Literal["model"] = "model"
    role: Literal["worker", "evaluator", "summariser", "extractor"]
    model: str
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None  # None where the price is unknown


class Listed(_Event):
    """The task's checklist is drawn, or drawn anew."""

    type: Literal["checklist"] = "checklist"
    checklist: Checklist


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
    effect: Effect | None = None  # what it would change, by its arguments
    parent: str = ""  # the step whose code made this call
    job: str = ""
    item: int = 0  # the number of the job's item that it is for


class ListedItem(BaseModel):
    key: str
    cells: dict[str, str]


class JobStarted(_Event):
    """Code begins an `each` loop, or carries an earlier one on."""

    type: Literal["job"] = "job"
    job: str
    step: str
    title: str
    items: list[ListedItem]  # those that the job does not have yet


class ItemEnded(_Event):
    type: Literal["item"] = "item"
    job: str
    item: int
    outcome: ItemOutcome
    why: str = ""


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
    approval: Approval | None = None  # the card as the user's edit leaves it
    remember: Literal["task", "always", "batch"] | None = None  # the user made a rule of this decision
    leave_out: list[int] = []  # of a batch, the numbers of the items that are not to be done
    rule: str = ""  # in words, the rule that decided instead of the user


class StepLaunched(_Event):
    """Written just before an action runs. With no StepFinished after it, its outcome is unknown."""

    type: Literal["launch"] = "launch"
    step: str
    effect: Effect | None = None  # by the arguments that run, which an edit may have changed


class StepFinished(_Event):
    type: Literal["result"] = "result"
    step: str
    outcome: Outcome
    result: str
    is_cut: bool = False  # `Journal.whole_result` has all of it
    facts: Facts = Facts()
    withheld: str = ""  # for the user: why a failed step was never tried


class SavedLater(_Event):
    """A page saved what a step had changed, after that step had ended."""

    type: Literal["saved_later"] = "saved_later"
    step: str
    happening: Happening


class Replied(_Event):
    type: Literal["reply"] = "reply"
    text: str
    ending: Ending = ""
    overtaken_by: int = 0  # how many steers came while it was written; with any, it is shown but never judged

    @property
    def is_aside(self) -> bool:
        return bool(self.overtaken_by) or self.ending == "stopped"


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
    | Listed
    | PlanChanged
    | JobStarted
    | ItemEnded
    | StepStarted
    | ApprovalAsked
    | Decided
    | StepLaunched
    | StepFinished
    | SavedLater
    | Replied
    | SentBack
    | Judged
    | Noticed
    | StopAsked
    | Stopped
    | Failed
)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
