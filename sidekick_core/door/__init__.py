"""The one way to a tool, for the worker, its code, the judge's second look and the quiet watch."""
