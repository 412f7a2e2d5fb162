"""Jobs that were learnt once, or that the user brought, in the Agent Skills format."""
