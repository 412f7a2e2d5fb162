"""Facts about the user that go into every task, and what becomes of one that is deleted."""
