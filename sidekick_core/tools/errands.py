"""The worker's way to propose a standing errand."""

from langchain_core.tools import tool

from sidekick_core.abilities import Ability
from sidekick_core.conversation.events import Approval, Args, Effect
from sidekick_core.errands.schedules import Schedule, in_words
from sidekick_core.errands.store import Errand, checked, save_errand
from sidekick_core.errors import SidekickError
from sidekick_core.tools.memory import LATER


@tool
def schedule_errand(request: str, criteria: str, when: str, skill: str = "", values: str = "") -> str:
    """Save a task to run later or repeatedly. request: one run, self-contained, with URLs. when (local time) is like: Mon, Thu at 18:30 | every 6 hours | every 2 weeks on Tue at 19:00 from 2030-01-08 | monthly on day 1 (or: the last Fri) at 09:00 | yearly on 14 March at 09:00 | 2030-01-31 at 09:00. skill: one whose code does each run; values: its NAME = value lines."""  # noqa: E501
    errand = save_errand(Errand(request, criteria, when, skill=skill, skill_values=values))
    return (
        f"Scheduled: {errand.schedule}. Next run: {in_words(errand.next_run or 0)}. It runs while Sidekick does, "
        "which `sidekick service install` makes always. Under Errands in the settings, the user can change it or let "
        "it notify them unasked."
    )


async def _gate(args: Args) -> Approval:
    request, criteria, when, skill, values = (str(args.get(name) or "") for name in schedule_errand.args)
    errand = checked(Errand(request, criteria, when, skill=skill, skill_values=values))
    if errand.next_run is None:
        raise SidekickError("Say when it is to run, such as “weekdays at 08:00”.")
    # A card that changed with every passing minute could never be approved.
    is_interval = Schedule.parse(errand.schedule).minutes
    first = "One interval after you approve" if is_interval else in_words(errand.next_run)
    return Approval(
        kind="schedule",
        title="Run this on a schedule?",
        details=[
            ("When", errand.schedule),
            ("Next run", first),
            ("Request", errand.whole_request),
            ("Done means", errand.criteria or "Not given"),
            ("Budget", f"Up to ${errand.max_dollars:.2f} a run"),
        ],
        decisions=["approve", "edit", "reject"],
        editable=["when", "request", "criteria", *(["values"] if skill else [])],
    )


def schedule_ability() -> Ability:
    return Ability(
        schedule_errand,
        wording=lambda args: f"Scheduling an errand: {args.get('when', '…')}",
        gate=_gate,
        reveals=("request", "criteria", "values"),
        acts=True,
        effect=lambda args: Effect(
            kind="schedule", action="save", target=args["when"], content=args["request"].strip()
        ),
        group=LATER,
    )
