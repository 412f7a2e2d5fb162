"""Calling a model, whoever serves it."""

from sidekick_core.moved import former_names

__getattr__ = former_names(__name__)
