"""Standing errands: what is saved, when it runs and what each run came to."""

from sidekick_core.moved import former_names

__getattr__ = former_names(__name__)
