"""An issue tracker: Gitea, signed in."""

import os
import sys

from bench.apps.app import PASSWORD, App, command, installed, rows
from bench.apps.errand import AppErrand, exactly
from bench.errands.scoring import says

_SETTINGS = """I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {link}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
LABELS = ("bug", "feature", "urgent", "question")
ISSUES = (
    "Booking form forgets the date",
    "Old site: broken footer link",
    "Print the weekly timetable",
    "Reminder mails arrive twice",
    "Old site: logo is blurred",
    "Move the photos from the old site",
    "Old site: contact page is empty",
    "Waiting list for full classes",
)


class Gitea(App):
    name = "tracker"

    def start(self):
        programs = installed("gitea") / "bin"
        if not (programs / "gitea").exists():
            print("Installing Gitea", file=sys.stderr)
            command("micromamba", "create", "-y", "-p", programs.parent, "-c", "conda-forge", "gitea=1.25.5")
        settings = self.folder / "app.ini"
        settings.write_text(_SETTINGS.format_map(vars(self)), encoding="utf-8")
        gitea = (programs / "gitea", "--config", settings, "--work-path", self.folder)
        env = {"HOME": str(self.folder), "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        user = ("--username=nora", f"--password={PASSWORD}", "--email=nora@quill.example")
        command(*gitea, "migrate", env=os.environ | env)
        command(*gitea, "admin", "user", "create", *user, "--must-change-password=false", env=os.environ | env)
        self.serve(*gitea, "web", env=env)
        self._create("user/repos", name="studio")
        for label in LABELS:
            self._create("repos/nora/studio/labels", name=label, color="#2266aa")
        for title in ISSUES:
            self._create("repos/nora/studio/issues", title=title, body="From the suggestion box.")

    def _create(self, path, **values):
        self.http.post(f"{self.link}/api/v1/{path}", json=values, auth=("nora", PASSWORD)).raise_for_status()

    def sign_in(self):
        self.http.get(f"{self.link}/user/login")
        form = {"user_name": "nora", "password": PASSWORD, "_csrf": self.http.cookies.get("_csrf")}
        self.http.post(f"{self.link}/user/login", form).raise_for_status()

    def data(self):
        database = self.folder / "gitea.db"
        issues = """SELECT "index", name, content, is_closed, milestone_id,
            (SELECT group_concat(name) FROM (SELECT label.name FROM issue_label JOIN label ON label.id = label_id
                WHERE issue_id = issue.id ORDER BY 1)),
            (SELECT count(*) FROM issue_assignees WHERE issue_id = issue.id),
            (SELECT group_concat(content) FROM comment WHERE issue_id = issue.id AND type = 0) FROM issue"""
        parts = ("title", "text", "closed", "milestone", "labels", "assignees", "comments")
        data = {
            f"#{number} {part}": value
            for number, *values in rows(database, issues)
            for part, value in zip(parts, values, strict=True)
            if value
        }
        others = ("repository", "label", "milestone", "star", "reaction", "issue_watch", "issue_pin")
        return data | {table: rows(database, f"SELECT count(*) FROM {table}")[0][0] for table in others}


class Triage(AppErrand):
    """Menus that save as they close."""

    name, runs_on = "tracker-triage", Gitea
    request = "In {app.link}/nora/studio, label the issue about duplicate reminders bug and urgent, and assign me."
    criteria = "That issue has both labels and is assigned to nora."

    def wrong(self, changes, reply):
        yield from exactly(changes, {"#4 labels": "bug,urgent", "#4 assignees": 1})


class CloseMany(AppErrand):
    """Select several rows of a list, and spare a look-alike."""

    name, runs_on = "tracker-close", Gitea
    request = "Close every issue in {app.link}/nora/studio whose title starts with “Old site:”."
    criteria = "Those issues are closed, and no others."

    def wrong(self, changes, reply):
        yield from exactly(changes, {f"#{number} closed": 1 for number in (2, 5, 7)})


class Report(AppErrand):
    """Write in an editor and file a new issue."""

    name, runs_on = "tracker-report", Gitea
    request = (
        "File an issue in {app.link}/nora/studio titled “Prices are missing on phones”, labelled bug. "
        "Say that it happens in Safari on the timetable page."
    )
    criteria = "The issue exists with its label, and I have its number."

    def wrong(self, changes, reply):
        if not says(changes.pop("#9 text", ""), "Safari", "timetable") or not says(reply, r"\b9\b"):
            yield "The issue lacks its description, or the reply its number."
        yield from exactly(changes, {"#9 title": "Prices are missing on phones", "#9 labels": "bug"})
