"""The tools that need more than a few lines."""
