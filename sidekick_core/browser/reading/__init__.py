"""A live page as text, and its controls."""
