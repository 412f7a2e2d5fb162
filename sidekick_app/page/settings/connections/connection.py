"""Sets up an account: tests what was typed, saves it to `.env`, or erases it there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sidekick_app.page.component import part
from sidekick_app.page.rendering import render
from sidekick_app.page.settings.settings_card import save_to_env
from sidekick_core.settings import Settings

Form = dict[str, str]  # by the name of the field


@dataclass(frozen=True)
class Connection:
    name: str  # also that of its macro in connection.html
    settings: dict[str, str]  # the setting that each field is saved as
    server: tuple[str, ...]  # the fields that say where the password goes. A preset's pattern is for the first.
    presets: list[dict[str, Any]]  # name, fills, pattern, advice, and perhaps domains and unsupported
    saved: Callable[[Settings], Form]  # where that differs from the settings as they stand
    test: Callable[[Settings], str]  # says what it found, or raises SidekickError

    def build(self) -> None:
        functions: list[Callable[..., Any]] = [self.current, self.check, self.save, self.disconnect]
        part(f"{self.name}_setup", render("connection", self.name), functions, shared="settings_card connection")

    def current(self, _: Form) -> dict[str, Any]:
        """What the card starts from. Neither the password nor a link, which is a key too, goes back to a browser."""
        shown = self._saved()
        password, links = shown.pop("password"), shown.pop("links", "").split()
        return {
            "saved": shown,
            "password": bool(password),
            "links": len(links),
            "server": self.server,
            "presets": self.presets,
        }

    def check(self, form: Form) -> dict[str, str]:
        return {"message": self.test(Settings.current().overriding(**self._values(form)))}

    def save(self, form: Form) -> dict[str, str]:
        """Only what works is saved, since the tools are offered from then on."""
        message = self.check(form)["message"]
        save_to_env(self._values(form))
        return {"message": f"Saved. {message}"}

    def disconnect(self, _: Form) -> dict[str, str]:
        save_to_env(dict.fromkeys(self.settings.values(), ""))
        links = ", or reset the links," if "links" in self.settings else ""
        return {"message": f"Disconnected. You can now revoke the app password{links} at your provider."}

    def _saved(self) -> Form:
        settings = Settings.current()
        return {field: settings.get(name) for field, name in self.settings.items()} | self.saved(settings)

    def _values(self, form: Form) -> dict[str, str]:
        saved, typed = self._saved(), {field: form[field].strip() for field in self.settings}
        # A saved password goes only to the server that it was saved for.
        if not typed["password"] and all(typed[field] == saved[field] for field in self.server):
            typed["password"] = saved["password"]
        if "links" in typed:
            typed["links"] = " ".join(typed["links"].split()) or saved["links"]
        return {name: typed[field] for field, name in self.settings.items()}
