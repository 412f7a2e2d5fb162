"""Every errand, by name."""

from bench.apps.catalogue import APP_ERRANDS
from bench.errands import calendar, expenses, jobs, mail, paperwork, plain, plain_unseen, research, shopping, travel
from bench.errands.big import BIG_JOBS
from bench.errands.job_hunt import JobHunt
from bench.errands.sorting import SortDownloads

ERRANDS = {
    kind.name: kind
    for area in (travel, shopping, research, jobs, expenses, paperwork, mail, calendar, plain, plain_unseen)
    for kind in vars(area).values()
    if isinstance(kind, type) and getattr(kind, "name", "")
}
_PRACTICE, _UNSEEN = ([it for it in ERRANDS.values() if it.__module__ == of.__name__] for of in (plain, plain_unseen))
SETS = {
    "main": [kind for kind in ERRANDS.values() if kind not in _PRACTICE + _UNSEEN],
    "plain": _PRACTICE + _UNSEEN,
    "plain-practice": _PRACTICE,
    "plain-unseen": _UNSEEN,
    JobHunt.name: [JobHunt],
    "big": BIG_JOBS,
    SortDownloads.name: [SortDownloads],
    "apps": APP_ERRANDS,
    **{kind.name: [kind] for kind in [*APP_ERRANDS, *BIG_JOBS]},  # not among ERRANDS, since they install software
}
