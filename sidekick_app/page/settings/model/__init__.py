"""The card for the model."""
