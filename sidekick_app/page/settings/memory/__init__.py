"""The card for remembered facts."""
