"""Serving the page: who may open it, and what runs beside it."""
