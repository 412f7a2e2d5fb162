"""The worker: one `create_agent`, its middleware and its prompts."""
