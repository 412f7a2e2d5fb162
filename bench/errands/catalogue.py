"""Every errand, by name."""

from bench.errands import expenses, jobs, mail, research, shopping, travel

ERRANDS = {
    kind.name: kind
    for area in (travel, shopping, research, jobs, expenses, mail)
    for kind in vars(area).values()
    if isinstance(kind, type) and getattr(kind, "name", "")
}
