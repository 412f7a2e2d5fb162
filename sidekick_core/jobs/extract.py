"""`extract`: typed values from one text or picture, by a model that has no tools. Code checks each value's quote."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import InjectedToolArg, StructuredTool
from pydantic import BaseModel

from sidekick_core.abilities import Ability, result
from sidekick_core.conversation.events import Args, Extracted, Source
from sidekick_core.documents.passages import parts_of
from sidekick_core.models.chat import Model
from sidekick_core.models.structured import ask_for
from sidekick_core.privacy.words import words_in
from sidekick_core.prompts import prompt
from sidekick_core.sourcing.money import numbers_in

EXTRACT = "extract"
MOST_AT_ONCE = 40_000  # characters. A longer text is read in parts, until every value is found
_FIGURE = r"\d+(?:[.,]\d+)*"
_TEXT = {"type": "string"}
_VALUE = {
    "anyOf": [_TEXT, {"type": "number"}, {"type": "boolean"}, {"type": "array", "items": _TEXT}, {"type": "null"}]
}


@dataclass
class Material:
    """What is to be read, masked, and where it came from."""

    text: str
    sources: list[Source] = field(default_factory=list)
    private: bool = True
    images: list[dict[str, str]] = field(default_factory=list)


class Extraction(BaseModel):
    transcript: str = ""
    values: list[Extracted]


def extract_ability(model: Model, record: Callable[[AIMessage], None], mask: Callable[[str], str]) -> Ability:
    """Only code calls it. `source` is a digest, so that the journal does not hold the text a second time."""

    async def extract(
        source: str, fields: dict[str, str], material: Annotated[Any, InjectedToolArg]
    ) -> tuple[str, Args]:
        found: dict[str, Extracted] = {}
        for part in parts_of(material.text, min(MOST_AT_ONCE, model.about.context_tokens * 2)):
            if wanted := {name: meaning for name, meaning in fields.items() if name not in found}:
                reply = await _ask(model, record, wanted, part, material.images)
                shown = f"{part}\n{mask(reply.transcript)}" if material.images else part
                found |= {
                    each.field: each for each in reply.values if each.field in wanted and _is_borne_out(each, shown)
                }
        values = [found.get(name) or Extracted(field=name) for name in fields]
        return result(
            json.dumps({each.field: each.value for each in values}, ensure_ascii=False),
            extracted=values,
            sources=material.sources,
            private=material.private,
            saw_image=bool(material.images),
        )

    tool = StructuredTool.from_function(coroutine=extract, description=EXTRACT, response_format="content_and_artifact")
    return Ability(tool, lambda args: f"Picking out {', '.join(args['fields'])}", reads=True, parallel=True)


async def _ask(
    model: Model, record: Callable[[AIMessage], None], fields: dict[str, str], text: str, images: list[Any]
) -> Extraction:
    value = _object(field={"type": "string", "enum": list(fields)}, quote=_TEXT, value=_VALUE)
    values = {"type": "array", "items": value}
    schema = _object(transcript=_TEXT, values=values) if images else _object(values=values)
    tag = f"source-{hashlib.sha256(text.encode()).hexdigest()[:8]}"  # no text can hold its own closing tag
    asked = f"Fields: {json.dumps(fields, ensure_ascii=False)}\n<{tag}>\n{text}\n</{tag}>"
    transcribe = {"type": "text", "text": f"{asked}\nFirst write out all that the picture says, as the transcript."}
    messages = [SystemMessage(prompt("extract")), HumanMessage([transcribe, *images] if images else asked)]
    return await ask_for(Extraction, schema, model, messages, record, "model")


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _is_borne_out(found: Extracted, text: str) -> bool:
    """The quote is in the text, whatever its spacing and markup; and a number is one of the quote's own."""
    quote = _tokens(found.quote)
    is_there = quote in _tokens(text) if quote.strip() else bool(found.quote.strip()) and found.quote.strip() in text
    if found.value is None or not is_there:
        return False
    figures = [*re.findall(_FIGURE, found.quote), *re.findall(r"\d+(?:[\s'’]\d{3})+(?:[.,]\d+)?", found.quote)]
    if isinstance(found.value, bool) or not isinstance(found.value, int | float) or not figures:
        return True  # "two bedrooms" is for the model to read
    value = abs(Decimal(str(found.value)))
    is_whole_figure = _significant(f"{value:f}") in map(_significant, figures)
    return is_whole_figure and value in numbers_in(found.quote) | {
        Decimal(each) for each in figures if each.isdecimal()
    }


def _tokens(text: str) -> str:
    """A figure stays whole, so that "250" is not found in "1,250"."""
    pieces = re.split(f"({_FIGURE})", text)
    return f" {' '.join(word for at, piece in enumerate(pieces) for word in ([piece] if at % 2 else words_in(piece)))} "


def _significant(figure: str) -> str:
    return re.sub(r"\D", "", figure).strip("0")
