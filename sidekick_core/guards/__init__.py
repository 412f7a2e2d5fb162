"""Middleware around the worker."""
