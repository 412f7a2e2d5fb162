"""The `sidekick` command."""

from sidekick_app.cli.commands import main

__all__ = ["main"]
