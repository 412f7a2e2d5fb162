"""`use_skill` reads a skill. With `save_skill` the worker can only propose one."""

import asyncio
import difflib
import re
from contextlib import suppress

import yaml
from langchain_core.tools import tool

from sidekick_core.abilities import Ability, result
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.errors import SidekickError
from sidekick_core.skills import store
from sidekick_core.text import shorten
from sidekick_core.tools.memory import LATER
from sidekick_core.tools.python import check_runnable

# Controls, marks that reorder text, and the selectors and tags in which whole sentences can hide.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e01ef]")


@tool(response_format="content_and_artifact")
def use_skill(name: str, file: str = "", run: bool = False, values: str = "") -> tuple[str, Args]:
    """Read a skill, or one of its files. With run, its code runs instead; values is NAME = value, one a line."""
    skill, files = store.find_skill(name), store.files_of(name)
    if file:
        if (file := file.removeprefix("./")) not in files or "\0" in (text := store.text_of(name, file)):
            raise SidekickError(f"The skill has no text file {file}.")
        return result(text)
    parts = ["The user keeps this skill, so follow it. If it proves wrong, offer a mended one with save_skill."]
    parts += [skill.description, skill.instructions]
    if skill.code:
        parts.append(f"Its code, which use_skill runs with your values for the constants:\n{skill.code}")
    if others := [each for each in files if each not in (store.TEXT, store.CODE)]:
        parts.append(f"Its files (there is no shell: only run_python runs code): {shorten(', '.join(others), 3_000)}")
    return result("\n\n".join(parts))


@tool
def save_skill(name: str, description: str, instructions: str, code: str = "") -> str:
    """Keep how a job was done, to do it again, or replace a skill. name: like weekly-report. description: when to use it. code: for run_python, the whole job, to run later with no model. It begins with what varies as constants (WEEK = 12), targets controls by whole name and never by ref (with the role if two share it: 'button Save'), raises unless the job was done, and prints the answer for the user."""  # noqa: E501
    store.save_files(name, _text(name, description, instructions), code)
    return f"The user approved the skill {name}, and it is kept. They can edit it or give it to an errand in Settings."


def _existing(name: str) -> store.Skill | None:
    with suppress(SidekickError):
        return store.find_skill(name)
    return None


def _text(name: str, description: str, instructions: str) -> str:
    front = (old.front if (old := _existing(name)) else {}) | {"name": name, "description": description}
    return f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=2_000)}---\n\n{instructions}\n"


async def _gate(args: Args) -> Approval:
    name, description, instructions, code = (args.get(key, "") for key in save_skill.args)
    if unseen := _UNSEEN.search(description + instructions + code):
        raise SidekickError(f"A skill cannot hold the invisible character U+{ord(unseen[0]):04X}.")
    if len(description) > 1_024:
        raise SidekickError("A skill's description can have at most 1,024 characters.")
    store.check_files(name, _text(name, description, instructions), code)
    if code:
        await asyncio.to_thread(check_runnable, code)
    details = {"Name": name, "Use it for": description, "Instructions": instructions, "Code": code}
    if old := _existing(name):
        before, after = f"{old.instructions}\n{old.code}", f"{instructions}\n{code}"
        changes = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0))[2:]
        details = {"Name": name, "Changes": "\n".join(line for line in changes if line[0] != "@")} | details
    return Approval(
        kind="skill",
        title="Replace this skill?" if name in store.names() else "Keep this as a skill?",
        details=[(label, text) for label, text in details.items() if text],
        decisions=["approve", "edit", "reject"],
        editable=list(save_skill.args),
    )


def skill_abilities() -> list[Ability]:
    def wording(args: Args) -> str:
        return f"Reading the skill “{args.get('name', '…')}”"

    return [
        Ability(use_skill, wording, reads=True),
        Ability(
            save_skill,
            lambda args: f"Keeping the skill “{args.get('name', '…')}”",
            _gate,
            reveals=("description", "instructions", "code"),
            acts=True,
            idempotent=True,
            effect=lambda args: Effect(kind="memory", action="skill", target=args["name"]),
            group=LATER,
        ),
    ]
