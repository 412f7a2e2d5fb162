"""Everything below the `Sidekick` object: storage, guards, tools and the verdict."""
