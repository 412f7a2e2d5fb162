"""The settings view, with a folder for each card."""
