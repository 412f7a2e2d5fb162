"""The model that reads the evidence. It is offered only the keys that this case has a use for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from sidekick_core.conversation.effects import EffectKind
from sidekick_core.conversation.events import JudgedPoint
from sidekick_core.models.chat import Model
from sidekick_core.models.structured import ask_for
from sidekick_core.sourcing.amounts import Unsourced

Record = Callable[[AIMessage], None]


class PointRuling(JudgedPoint):
    elsewhere: bool = False  # it was done on a site or by a tool of the user's
    in_bulk: bool = False  # one action did many of its items


class Claim(BaseModel):
    quote: str
    effect: EffectKind
    minor: bool = True  # it claims no more than a draft, a basket or tidied mail


class Look(BaseModel):
    source: str
    find: str = ""
    again: bool = False


class Ruling(BaseModel):
    criteria: list[PointRuling]
    claims: list[Claim] = []
    unsourced: list[Unsourced] = []
    look: list[Look] = []
    varies: bool = False
    nothing_new: bool = False
    user_input_needed: bool = False
    question: str = ""
    feedback: str = ""


@dataclass(frozen=True)
class AuditedPoint:
    """A point for the card, and what the worker can do about it: nothing, if `advice` is empty."""

    point: JudgedPoint
    advice: str = ""
    is_false_claim: bool = False  # worth putting right even where the task cannot be done
    is_judges: bool = False  # the judge failed it, not code


# Written out, since a generated schema spends bytes on titles. A model fills the keys in order: reasons come first.
def shape(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def list_of(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": shape(**properties)}


TEXT, FLAG, EFFECT = {"type": "string"}, {"type": "boolean"}, {"type": "string", "enum": list(get_args(EffectKind))}
_KIND = {"type": "string", "enum": ["answer", "action"]}
_FURTHER = {
    "unsourced": list_of(item=TEXT, admitted=FLAG, formula=TEXT),
    "look": list_of(source=TEXT, find=TEXT, again=FLAG),
    "varies": FLAG,
    "nothing_new": FLAG,
}


async def ask_judge(model: Model, messages: list[BaseMessage], record: Record, keys: Collection[str] = ()) -> Ruling:
    point = {"criterion": TEXT, "kind": _KIND, "evidence": list_of(source=TEXT, quote=TEXT), "reason": TEXT}
    schema = shape(
        criteria=list_of(**point, met=FLAG, **{key: FLAG for key in ("elsewhere", "in_bulk") if key in keys}),
        claims=list_of(quote=TEXT, effect=EFFECT, minor=FLAG),
        **{key: value for key, value in _FURTHER.items() if key in keys},
        user_input_needed=FLAG,
        question=TEXT,
        feedback=TEXT,
    )
    return await ask_for(Ruling, schema, model, messages, record)
