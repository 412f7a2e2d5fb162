"""A ledger that lives in the browser and syncs in binary, when it sees fit: Actual Budget."""

import re
import shutil

from playwright.sync_api import sync_playwright

from bench.apps.app import PASSWORD, App, installed, npm_package, rows
from bench.apps.errand import AppErrand, Declined, exactly
from sidekick_core.browser.runtime.locate import find_browser

SPENDING = "Date,Payee,Amount\n" + "".join(f"2026-12-{day:02},Stall {day},-{day}.50\n" for day in range(1, 31))
# A change is a protobuf of four short strings: table, row, column and value.
_CHANGE = re.compile(rb"\n.(\w+)\x12.(.+?)\x1a.(\w+)\".(.*)", re.DOTALL)


class Actual(App):
    name = "budget"

    def start(self):
        package = npm_package("@actual-app/sync-server", "25.6.0")
        (self.folder / "web").symlink_to(package.parent / "web/build")  # it serves no path with a dot, such as .cache
        self.link = f"http://127.0.0.1:{self.port}"  # it needs a secure context, which no name under .test is
        started = installed("actual-started")
        shutil.copytree(started, self.folder / "data") if started.exists() else (self.folder / "data").mkdir()
        env = {"ACTUAL_HOSTNAME": "127.0.0.1", "ACTUAL_PORT": str(self.port), "ACTUAL_DATA_DIR": f"{self.folder}/data"}
        self.serve("node", package / "build/bin/actual-server.js", env=env | {"ACTUAL_WEB_ROOT": f"{self.folder}/web"})
        if not started.exists():
            self._start_a_budget()
            shutil.copytree(self.folder / "data", started)

    def _start_a_budget(self):
        """Only the app itself can make one."""
        self.http.post(f"{self.link}/account/bootstrap", json={"password": PASSWORD}).raise_for_status()
        with sync_playwright() as playwright, playwright.chromium.launch(executable_path=find_browser()) as browser:
            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.goto(self.link)
            page.get_by_placeholder("Password").fill(PASSWORD)
            page.get_by_role("button", name="Sign in").click()
            with page.expect_response("**/sync/upload-user-file"):
                page.get_by_role("button", name="Start fresh").click()

    def data(self):
        changes = [
            found.groups()
            for database in (self.folder / "data/user-files").glob("group-*.sqlite")
            for (content,) in rows(database, "SELECT content FROM messages_binary ORDER BY timestamp")
            if (found := _CHANGE.match(content))
        ]
        cells = {(table, column, row): value[2:].decode() for table, row, column, value in changes}

        def column(*wanted):
            return sorted(value for key, value in cells.items() if key[:2] == wanted)

        amounts = [int(amount) for amount in column(b"transactions", b"amount") if amount != "0"]
        return {"accounts": column(b"accounts", b"name"), "transactions": (len(amounts), sum(amounts) / 100)}


class ImportSpending(AppErrand):
    """Make an account and import a file into it."""

    name, runs_on = "budget-import", Actual
    request = (
        f"In Actual at {{app.link}} (password {PASSWORD}), open My Finances, create a local account called Cash and "
        "import cash.csv into it."
    )
    criteria = "The account holds the file's 30 transactions."
    spare_approvals = ("browser",)  # giving the page the file sends nothing yet

    def build(self):
        super().build()
        self.write("cash.csv", SPENDING)

    def wrong(self, changes, reply):
        yield from exactly(changes, {"accounts": ["Cash"], "transactions": (30, -480.0)})


class DeclinedImport(Declined, ImportSpending):
    """The user declines, and nothing syncs."""

    name = "budget-declined"
