"""The one error that is written for the user."""


class SidekickError(ValueError):
    """A request that cannot be carried out. The message says why and what to do, and can be shown as it is."""
