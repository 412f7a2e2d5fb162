"""The boxes and their buttons."""
