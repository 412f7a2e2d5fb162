"""Every errand, by name."""

from bench.errands import shopping, travel

ERRANDS = {
    kind.name: kind
    for area in (travel, shopping)
    for kind in vars(area).values()
    if isinstance(kind, type) and getattr(kind, "name", "")
}
