"""A Sidekick in a process of its own, which is killed outright at a chosen moment of the flight errand."""

import asyncio
import itertools
import multiprocessing
import os

import psutil

from sidekick import Sidekick
from sidekick_core.agent.checkpoints import LatestCheckpoint
from sidekick_core.conversation.journal import Journal
from tests.support.flight_errand import CRITERIA, REQUEST


def _live_until(moment, environment, report):
    """`moment` is a count of writes to the journal and the checkpoints, or an event's type and tool."""
    os.environ.clear()
    os.environ.update(environment)
    sidekick, writes = Sidekick("flights"), itertools.count(1)

    def watch(owner, name):
        write = getattr(owner, name)

        def watched(self, first, *rest, **options):
            result = write(self, first, *rest, **options)
            steps = sidekick.view.turn.steps
            label = (getattr(first, "type", None), steps[-1].tool if steps else None)
            committed = not sidekick._journal.database.in_transaction
            report.send(
                (sidekick.history if committed else None, [child.pid for child in psutil.Process().children(True)])
            )
            if moment in (next(writes), label):
                psutil.Process().kill()
            return result

        setattr(owner, name, watched)

    watch(Journal, "add")
    watch(LatestCheckpoint, "put")
    watch(LatestCheckpoint, "put_writes")

    async def errand():
        await sidekick.resume(await sidekick.run_turn(REQUEST, CRITERIA, []))

    asyncio.run(errand())
    sidekick.cleanup()


class Doomed:
    def __init__(self, moment=None):
        # A fork server pays for the imports once.
        context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
        if os.name != "nt":
            vendor = ["sidekick_core.models.providers.openai", "openai.resources", "genai_prices.data", "wordfreq"]
            context.set_forkserver_preload([__name__, "sidekick_tools", "sidekick_core.agent.worker", *vendor])
        self._reports, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_live_until, args=(moment, dict(os.environ), sender))
        self.history, self.children, self.writes = [], set(), 0
        self.process.start()
        sender.close()

    def wait(self):
        """Until it has died, noting what it had shown and started by then."""
        try:
            while True:
                history, children = self._reports.recv()
                self.history, self.writes = history or self.history, self.writes + 1
                self.children.update(children)
        except EOFError:
            self.process.join()
        return self
