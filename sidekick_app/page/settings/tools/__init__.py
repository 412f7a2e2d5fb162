"""The card for the user's own servers."""
