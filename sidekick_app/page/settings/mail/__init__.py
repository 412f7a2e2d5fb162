"""The card for mail."""
