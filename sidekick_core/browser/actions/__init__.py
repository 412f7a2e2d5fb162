"""The browser tools that the model is offered."""

from sidekick_core.moved import former_names

__getattr__ = former_names(__name__)
