"""An approval card, decided at the terminal."""

import asyncio
import json
import sys
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output

from sidekick import Sidekick
from sidekick_app.cli.run_report import show_card
from sidekick_app.terminal import harmless, labelled, tell
from sidekick_core import engine
from sidekick_core.conversation.events import Approval
from sidekick_core.errors import SidekickError

POLL_SECONDS = 0.25
_MENU = {"approve": "[a]pprove", "edit": "[e]dit", "reject": "[d]ecline"}
_HELP_MENU = {"approve": "[y] I've done it", "reject": "[n] I can't do it"}
_ANSWERS = {
    "approve": ("a", "approve", "y", "yes"),
    "edit": ("e", "edit"),
    "reject": ("d", "decline", "n", "no"),
    "task": ("t", "task"),
    "always": ("w", "always"),
}


class _DecidedElsewhere(Exception):
    pass


def ask(sidekick: Sidekick) -> bool:
    """Settle the first waiting card, here or in the page. False if the user leaves it for later."""
    for action in sidekick.pending[:1]:
        show_card(action["approval"])
        try:
            if not engine.submit(sidekick.decide(action["id"], _Dialogue(sidekick, action).decision())).result():
                raise _DecidedElsewhere
        except _DecidedElsewhere:
            tell("This was settled in the page.")
        except SidekickError as refusal:
            tell(str(refusal))
        except EOFError:
            return False
    return True


class _Dialogue:
    def __init__(self, sidekick: Sidekick, action: dict[str, Any]) -> None:
        self._sidekick, self._action = sidekick, action
        self._card: Approval = action["approval"]
        self._keys = create_input()
        # Keys pressed before this card was shown must not decide it.
        with self._keys.raw_mode():
            while self._keys.read_keys():
                pass
        clear_typeahead(self._keys)

    def decision(self) -> dict[str, Any]:
        args = dict(self._action["args"])
        while (choice := self._choose()) != "reject":
            if choice == "edit":
                args |= {name: self._edit(name, args.get(name, "")) for name in self._card.editable}
                tell("It now reads:")
                for name in self._card.editable:
                    tell(labelled(name, _as_text(args[name])))
            decision = self._approving(args)
            try:
                edited = engine.submit(self._sidekick.check_edit(self._action["id"], decision)).result()
            except SidekickError as refusal:
                tell(str(refusal))
                continue
            if choice != "edit":
                return decision if choice == "approve" else decision | {"remember": choice}
            self._card = edited or self._action["approval"]
            for warning in self._card.warnings:
                tell(labelled("Warning", warning))
        return {"type": "reject", "message": self._read("Reason (optional): ")}

    def _approving(self, args: dict[str, Any]) -> dict[str, Any]:
        changes = {name: value for name, value in args.items() if value != self._action["args"].get(name, "")}
        if changes:
            return {"type": "edit", "edited_action": {"name": self._action["name"], "args": changes}}
        return {"type": "approve"}

    def _choose(self) -> str:
        names = _HELP_MENU if self._card.kind == "help" else _MENU
        allowed: list[str] = [decision for decision in names if decision in self._card.decisions]
        menu = ", ".join(names[decision] for decision in allowed)
        if allows := self._card.allows:
            allowed += ["task", "always"]
            errand = " for this errand" if allows.errand else ""
            tell(f"To approve and stop asking about {allows.words}: allow for this [t]ask, or al[w]ays allow{errand}.")
        while True:
            typed = self._read(f"{menu} or [l]ater? ").strip().lower()
            if typed in ("l", "later"):
                raise EOFError
            for decision in allowed:
                if typed in _ANSWERS[decision]:
                    return decision

    def _edit(self, name: str, value: Any) -> Any:
        text = _as_text(value)
        while True:
            has_lines = "\n" in text
            hint = " (Esc, then Enter, ends it):\n" if has_lines else ": "
            text = self._read(harmless(name) + hint, default=text, multiline=has_lines)
            try:
                return text if isinstance(value, str) else json.loads(text)
            except ValueError:
                tell(f"Keep the form that it had: {_as_text(value)}")

    def _read(self, question: str, **options: Any) -> str:
        session: PromptSession[str] = PromptSession(input=self._keys, output=create_output(sys.stderr))

        async def watch() -> None:
            while any(action["id"] == self._action["id"] for action in self._sidekick.pending):
                await asyncio.sleep(POLL_SECONDS)
            if not session.app.is_done:
                session.app.exit(exception=_DecidedElsewhere)

        def start_watching() -> None:
            session.app.create_background_task(watch())

        return session.prompt(question, pre_run=start_watching, **options)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
