"""What a step changes. Cards, rules, verdicts and exports speak of effects, so none of them tests a tool's name."""

from typing import Literal

from pydantic import BaseModel

EffectKind = Literal["none", "file", "push", "mail", "web", "calendar", "schedule", "memory", "tool"]


class Effect(BaseModel):
    kind: EffectKind
    # What kind of change it is, in a word that code can compare: "write", "send", "draft", "delete", "order".
    # For the web, "change" is one that the guard could not name.
    action: str = ""
    target: str = ""  # a sandbox path, the recipients, a site, a calendar, or the name of the user's tool
    content: str = ""  # for the user, in a line: a push's text, a mail's subject, the control that was pressed
