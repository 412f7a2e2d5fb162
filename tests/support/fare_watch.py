"""A fare page, and a stand-in worker and judge that watch it, knowing only what their requests tell them."""

import re

from sidekick_core.errands.store import Errand
from tests.support.http import Server
from tests.support.judge import checklist, need, point, verdict
from tests.support.model import call, say

CRITERION = "I am notified if the fare drops below $400"


class Fare(Server):
    def __init__(self, model):
        super().__init__({"/fare": lambda _: self.page()})
        self.price, self.footer = 450, ""
        self.watch = Errand(f"Check {self.url}/fare", CRITERION, "weekdays at 8", name="Rome fare", notify=True)
        model.worker, model.judge = self.worker, self.judge
        model.checklist = lambda _: checklist(need(CRITERION, "push", conditional=True))

    def page(self):
        return f"<title>Fares</title><p>Boston to Rome on 3 May costs ${self.price} return.</p>{self.footer}"

    def worker(self, request):
        if not request.results:
            return call("fetch_page", url=f"{self.url}/fare")
        price = re.search(r"costs \$(\d+)", request.results[0])[1]
        last = re.findall(r"The fare is \$(\d+)", request.user_text)[-1:]
        if int(price) < 400 and last != [price] and len(request.results) == 1:
            return call("send_push_notification", text=f"Rome is down to ${price}")
        return say(f"The fare is ${price}" + (f", and was ${last[0]}." if last else "."))

    def judge(self, request):
        assert "staying silent" in request.text
        if sent := re.search(r"Sent to the user's phone: Rome is down to \$\d+", request.user_text):
            return verdict(point(CRITERION, kind="action", evidence=[("step:2", sent[0])]))
        return verdict(point(CRITERION, evidence=[("step:1", f"costs ${self.price}")]))
