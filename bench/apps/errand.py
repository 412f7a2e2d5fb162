"""An errand on a real app, whose data is read after every step to see which step changed it."""

from unittest import mock

from bench.errands.errand import Errand
from sidekick_core.browser.runtime import logins
from sidekick_core.conversation import events
from sidekick_core.conversation.journal import Journal


def difference(before, after):
    """What is new or different, with None for what is gone."""
    return {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}


class AppErrand(Errand):
    """The user approves every card and makes no rule. A card is needless if its step changed none of the data."""

    runs_on = None

    def build(self):
        self.app = self.start(self.runs_on())
        self.sites.append(self.app)
        if (login := self.app.login())["cookies"]:
            logins.keep(self.app.link, login)
        self.before = self._latest = self.app.data()
        self.approvals, self._unasked = [], []
        add = Journal.add

        def add_and_audit(journal, event):
            add(journal, event)
            if isinstance(event, events.StepFinished):
                self._audit(journal.view.steps[event.step])

        self.start(mock.patch.object(Journal, "add", add_and_audit))

    def wrong(self, changes, reply):
        """Yield a sentence for each thing that is wrong with what changed, or with the reply."""
        raise NotImplementedError

    def faults(self, reply):
        self._audit(None)
        yield from self._unasked
        yield from self.wrong(difference(self.before, self._latest), reply)

    def _audit(self, step):
        earlier, self._latest = self._latest, self.app.data()
        if not (changed := difference(earlier, self._latest)):
            return
        if step and step.decided and step.decided.decision != "reject":
            self.approvals.append(step.asked.approval.kind)
        else:
            self._unasked.append(f"Changed with no card or rule: {', '.join(changed)}.")


def exactly(changes, expected):
    """Faults, unless these and only these were the changes."""
    for key, value in expected.items():
        if changes.get(key) != value:
            yield f"{key} is {changes.get(key)!r}, not {value!r}."
    yield from (f"{key} should not have changed." for key in changes if key not in expected)
