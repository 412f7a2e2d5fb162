"""A conversation's record: its events, the journal that keeps them, and the views of it."""
