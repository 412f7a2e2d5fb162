"""An errand's cost, as the page and the command line word it."""

from collections.abc import Sequence

from sidekick_app.page.rendering import dollars
from sidekick_core.errands.costs import cost_this_month
from sidekick_core.errands.runs import Run
from sidekick_core.errands.store import Errand


def cost_in_words(errand: Errand, latest: Sequence[Run], now: float) -> str:
    if any(run.digested and run.dollars is None for run in latest):
        return "Its model's price is unknown"
    cost = cost_this_month(errand, now)
    return f"{dollars(cost) if cost else 'Nothing spent'} this month"
