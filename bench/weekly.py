"""A weekly job in Gitea is done once, kept as a skill, and run ten times as a standing errand with new values.

Before the sixth run Gitea renames a button. The model is scripted, unless --relay is given.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from bench.apps.errand import AppErrand, difference
from bench.apps.tracker import Gitea
from bench.errands.relay import Relay
from bench.errands.runner import _isolated
from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.chat.chat import KEEP_AS_A_SKILL
from sidekick_app.server import scheduler
from sidekick_core import engine
from sidekick_core.browser.runtime import logins
from sidekick_core.conversation.events import ModelUsed
from sidekick_core.errands.runs import recent_runs
from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.skills.parameters import parameters_of
from sidekick_core.skills.store import list_skills
from tests.support.model import ModelServer, call, say

HOSTS = ("Ada", "Bo O'Neil", "Zoë", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy", "Jo")
FIRST_WEEK, CHANGED_BEFORE = 31, 6
REQUEST = "In {link}/nora/studio, file an issue titled “Rota for week {week}”, then comment on it “{host} opens up.”"
CRITERIA = "The issue is filed once\nIt has the comment"
CODE = """WEEK = 31
HOST = "Ada"
browser_navigate(url="{link}/nora/studio/issues/new")
browser_type(target="Title", text=f"Rota for week {{WEEK}}")
browser_click(target="Create Issue")
browser_type(target="Leave a comment", text=f"{{HOST}} opens up.")
browser_click(target="button {button}")
assert f"{{HOST}} opens up." in browser_snapshot()
print(f"Filed “Rota for week {{WEEK}}”, with the comment that {{HOST}} opens up.")"""


class ChangingGitea(Gitea):
    def serve(self, *words, env=None):
        self._server = self.cleanup.enter_context(ExitStack())
        self._started, whole = (words, env), self.cleanup
        self.cleanup = self._server
        super().serve(*words, env=env)
        self.cleanup = whole

    def rename_the_comment_button(self):
        file = "options/locale/locale_en-US.ini"
        view = [*self._started[0][:-1], "embedded", "view", file]
        wording = subprocess.run(view, capture_output=True, check=True).stdout
        (custom := self.folder / "custom" / file).parent.mkdir(parents=True)
        custom.write_bytes(wording.replace(b"issues.create_comment = Comment", b"issues.create_comment = Add note"))
        self._server.close()
        self.serve(*self._started[0], env=self._started[1])
        self.http.cookies.clear()
        logins.keep(self.link, self.login())


class Rota(AppErrand):
    runs_on = ChangingGitea


def script(model, link):
    def keep(button):
        code = CODE.format(link=link, button=button)
        return call("save_skill", name="rota", description="File the week's rota", instructions="Run it.", code=code)

    model.script(
        *(call("run_python", code=CODE.format(link=link, button="Comment")), say("Filed, with the comment.")),
        *(keep("Comment"), say("Kept.")),
        *(call("browser_click", target="Add note"), keep("Add note"), say("Filed, with the comment.")),
    )


def wait(work):
    """With no deadline, since a relayed model is slow."""
    return engine.submit(work).result()


def approve_all(sidekick):
    """Returns the kinds of the cards. An errand is allowed its app for good."""
    cards = []
    wait(sidekick.wait())
    while sidekick.paused:
        cards += (kinds := [action["approval"].kind for action in sidekick.pending])
        decisions = [{"type": "approve", "remember": "always" if kind == "app" else None} for kind in kinds]
        wait(sidekick.resume(decisions=decisions))
    return cards


def scored(run, sidekick, app, before):
    cards, number = approve_all(sidekick), 1 + sum(key.endswith(" title") for key in before)
    wanted = {f"#{number} title": f"Rota for week {FIRST_WEEK + run}", f"#{number} comments": f"{HOSTS[run]} opens up."}
    roles = [event.role for event in sidekick.view.events if isinstance(event, ModelUsed)]
    changes = {key: value for key, value in difference(before, app.data()).items() if key != f"#{number} text"}
    row = {"run": run, "right": changes == wanted, "status": sidekick.status, "cards": cards}
    row |= {"worker_calls": roles.count("worker"), "other_calls": len(roles) - roles.count("worker")}
    print(json.dumps(row | {"dollars": sidekick.view.task.usage.dollars}), flush=True)
    if not row["right"]:
        print(changes, *(f"{step.wording}: {step.result[:600]}" for step in sidekick.view.task.steps), sep="\n")
    return row


def values_for(run, code):
    """The skill's author names its parameters, so each is known by the first job's value in it."""
    lines = parameters_of(code).replace(HOSTS[0], "\0").splitlines()
    lines = [
        line.replace(str(FIRST_WEEK), str(FIRST_WEEK + run)) for line in lines if "\0" in line or "://" not in line
    ]
    return "\n".join(line.replace("\0", HOSTS[run].replace("'", "\\'")) for line in lines)


def weeks(app):
    sidekick, before = sidekick_for(), app.data()
    wait(sidekick.send(REQUEST.format(link=app.link, week=FIRST_WEEK, host=HOSTS[0]), CRITERIA))
    yield scored(0, sidekick, app, before)
    wait(sidekick.send(KEEP_AS_A_SKILL, "The skill is kept"))
    approve_all(sidekick)
    sidekick.cleanup()
    if not (skills := list_skills()[0]):
        sys.exit("No skill was kept.")
    request = f"File this week's rota issue in {app.link}/nora/studio, and comment on it who opens up."
    errand = Errand(request, CRITERIA, "Mon at 09:00", skill=skills[0].name)
    for run in range(1, len(HOSTS)):
        if run == CHANGED_BEFORE:
            app.rename_the_comment_button()
        errand = save_errand(replace(errand, skill_values=values_for(run, list_skills()[0][0].code)))
        before = app.data()
        scheduler.tick(errand.next_run)
        yield scored(run, sidekick := sidekick_for(recent_runs(errand)[0].conversation), app, before)
        sidekick.cleanup()


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.weekly", description=__doc__)
    parser.add_argument("--relay", type=lambda path: Path(path).absolute(), metavar="DIR")
    relay = parser.parse_args().relay
    model = Relay(relay / "worker", relay / "judge") if relay else ModelServer()
    with model, _isolated(model.environment) as sandbox, Rota(sandbox) as world:
        os.environ.update(world.environment)
        if not relay:
            script(model, world.app.link)
        rows = list(weeks(world.app))
    unaided = [row["run"] for row in rows if not row["worker_calls"]]
    print(f"Right and met: {sum(row['right'] and row['status'] == 'met' for row in rows)} of {len(rows)}.")
    print(f"Runs with no worker call: {unaided}.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that the browser and the servers are closed
    main()
