"""One policy around the worker in each module."""
