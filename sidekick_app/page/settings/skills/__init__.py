"""The card for skills."""
