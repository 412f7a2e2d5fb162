"""Every errand, by name."""

from bench.apps.catalogue import APP_ERRANDS
from bench.errands import calendar, expenses, jobs, mail, paperwork, plain, research, shopping, travel
from bench.errands.big import BIG_JOBS
from bench.errands.job_hunt import JobHunt
from bench.errands.sorting import SortDownloads

ERRANDS = {
    kind.name: kind
    for area in (travel, shopping, research, jobs, expenses, paperwork, mail, calendar, plain)
    for kind in vars(area).values()
    if isinstance(kind, type) and getattr(kind, "name", "")
}
_PLAIN = [kind for kind in ERRANDS.values() if kind.__module__ == plain.__name__]
SETS = {
    "main": [kind for kind in ERRANDS.values() if kind not in _PLAIN],
    "plain": _PLAIN,
    "plain-practice": [kind for kind in _PLAIN if not kind.held_out],
    JobHunt.name: [JobHunt],
    "big": BIG_JOBS,
    SortDownloads.name: [SortDownloads],
    "apps": APP_ERRANDS,
    **{kind.name: [kind] for kind in [*APP_ERRANDS, *BIG_JOBS]},  # not among ERRANDS, since they install software
}
