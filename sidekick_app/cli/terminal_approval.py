"""An approval card, decided at the terminal."""

import asyncio
import re
import sys
from collections.abc import Set
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output

from sidekick import Sidekick
from sidekick_app.cli.run_report import show_card
from sidekick_app.page.approval.approval_card import alike, decision, fields_of
from sidekick_app.terminal import harmless, labelled, tell
from sidekick_core import engine
from sidekick_core.conversation.events import Approval
from sidekick_core.errors import SidekickError

POLL_SECONDS = 0.25
FIRST_ROWS = 10
_MENU = {"approve": "[a]pprove", "edit": "[e]dit", "reject": "[d]ecline"}
_HELP_MENU = {"approve": "[y] I've done it", "reject": "[n] I can't do it"}
_ANSWERS = {
    "approve": ("a", "approve", "y", "yes"),
    "edit": ("e", "edit"),
    "reject": ("d", "decline", "n", "no"),
    "batch": ("b", "batch"),
    "task": ("t", "task"),
    "always": ("w", "always"),
}


class _DecidedElsewhere(Exception):
    pass


def ask(sidekick: Sidekick) -> bool:
    """Settle the first waiting card, here or in the page. False if the user leaves it for later."""
    if pending := sidekick.pending:
        show_card(pending[0]["approval"])
        try:
            dialogue = _Dialogue(sidekick, pending[0], alike(sidekick, pending))
            if not engine.submit(sidekick.decide(pending[0]["id"], dialogue.decision())).result():
                raise _DecidedElsewhere
            for action in dialogue.also:
                engine.submit(sidekick.decide(action, {"type": "approve"})).result()
        except _DecidedElsewhere:
            tell("This was settled in the page.")
        except SidekickError as refusal:
            tell(str(refusal))
        except EOFError:
            return False
    return True


class _Dialogue:
    def __init__(self, sidekick: Sidekick, action: dict[str, Any], like_it: list[dict[str, Any]]) -> None:
        self._sidekick, self._action, self._like_it = sidekick, action, dict(enumerate(like_it, 2))
        self.also: list[str] = []  # the other actions that are approved with this one
        self._card: Approval = action["approval"]
        self._keys = create_input()
        # Keys pressed before this card was shown must not decide it.
        with self._keys.raw_mode():
            while self._keys.read_keys():
                pass
        clear_typeahead(self._keys)

    def decision(self) -> dict[str, Any]:
        edits: dict[str, str] = {}
        while (choice := self._choose(is_unedited=not edits)) != "reject":
            if choice == "batch":
                if together := self._together():
                    return together
                continue
            if choice == "edit":
                edits = self._edit(edits)
            try:
                chosen = decision(self._action, True, edits, "")
                edited = engine.submit(self._sidekick.check_edit(self._action["id"], chosen)).result()
            except SidekickError as refusal:
                tell(str(refusal))
                continue
            if choice != "edit":
                return chosen if choice == "approve" else chosen | {"remember": choice}
            self._card = edited or self._action["approval"]
            for warning in self._card.warnings:
                tell(labelled("Warning", warning))
        return {"type": "reject", "message": self._read("Reason (optional): ")}

    def _together(self) -> dict[str, Any] | None:
        """Show the rest of the batch, or the like cards, and approve those that stay. None goes back to the menu."""
        rows = self._card.batch.rows if self._card.batch else {}
        for number, cells in list(rows.items())[FIRST_ROWS:]:
            tell(_row(number, cells))
        for number, action in self._like_it.items():
            show_card(action["approval"], f"{number}. ")
        numbers = rows.keys() or self._like_it.keys()
        while (
            typed := self._read("Approve [a]ll, all but some (such as 3, 7-9), or go bac[k]? ").strip().lower()
        ) != "k":
            if (left_out := set() if typed in ("a", "all") else _numbers_in(typed, numbers)) is not None:
                self.also = [action["id"] for number, action in self._like_it.items() if number not in left_out]
                return {"type": "approve", "remember": "batch", "leave_out": left_out} if rows else {"type": "approve"}
            tell("Give only numbers from the list.")
        return None

    def _choose(self, is_unedited: bool) -> str:
        names = _HELP_MENU if self._card.kind == "help" else _MENU
        allowed: list[str] = [kind for kind in names if kind in self._card.decisions]
        menu = ", ".join(names[kind] for kind in allowed)
        batch = self._card.batch
        if is_unedited and batch:
            tell(f"{len(batch.rows):,} more follow in the same way:\n{_row('#', batch.columns)}")
            for number, cells in list(batch.rows.items())[:FIRST_ROWS]:
                tell(_row(number, cells))
        if (view := self._sidekick.view).declines_all(view.by_action[self._action["id"]]):
            tell("Declining this declines them all.")
        if is_unedited and (others := len(batch.rows) if batch else len(self._like_it)):
            allowed.append("batch")
            tell(f"To see all {others + 1:,} and approve them together: [b]atch.")
        if allows := self._card.allows:
            allowed += ["task", "always"]
            errand = " for this errand" if allows.errand else ""
            tell(f"To approve and stop asking about {allows.words}: allow for this [t]ask, or al[w]ays allow{errand}.")
        while True:
            typed = self._read(f"{menu} or [l]ater? ").strip().lower()
            if typed in ("l", "later"):
                raise EOFError
            for kind in allowed:
                if typed in _ANSWERS[kind]:
                    return kind

    def _edit(self, earlier: dict[str, str]) -> dict[str, str]:
        """The text of each field that now differs from the card's."""
        fields, typed = fields_of(self._card, self._action["args"]), {}
        for field in fields:
            text = earlier.get(field.name, field.text)
            has_lines = field.is_list or "\n" in text
            hint = " (Esc, then Enter, ends it):\n" if has_lines else ": "
            typed[field.name] = self._read(harmless(field.name) + hint, default=text, multiline=has_lines)
        tell("\n".join(["It now reads:", *(labelled(name, text) for name, text in typed.items())]))
        return {field.name: typed[field.name] for field in fields if typed[field.name] != field.text}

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


def _row(number: int | str, cells: list[str]) -> str:
    return f"  {number:>4}  " + " | ".join(" ".join(cell.split()) for cell in cells)


def _numbers_in(typed: str, known: Set[int]) -> set[int] | None:
    """None unless it is a list of known numbers and of ranges between them."""
    chosen: set[int] = set()
    for part in re.split(r"[,\s]+", re.sub(r"\s*[-–]\s*", "-", typed).strip(", ")):
        ends = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not ends or not {first := int(ends[1]), last := int(ends[2] or first)} <= known or first > last:
            return None
        chosen |= {number for number in known if first <= number <= last}
    return chosen
