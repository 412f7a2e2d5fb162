"""Everything below the `Sidekick` object. docs/architecture.md says what each folder is for."""
