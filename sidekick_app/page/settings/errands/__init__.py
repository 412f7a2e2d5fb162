"""The card for standing errands."""
