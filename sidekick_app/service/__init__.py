"""Sidekick as a background service of the user's own, which runs from login with no admin rights."""
