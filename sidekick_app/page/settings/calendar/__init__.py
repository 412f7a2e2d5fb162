"""The card for the calendar."""
