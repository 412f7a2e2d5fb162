"""A verdict as it is stored and shown."""

from typing import Literal

from pydantic import BaseModel

VerdictStatus = Literal["met", "needs_you", "not_met", "unchecked"]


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
