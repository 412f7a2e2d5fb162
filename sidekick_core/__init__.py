"""Everything below the `Sidekick` object. docs/architecture.md says what each folder is for."""

from sidekick_core import moved as moved
