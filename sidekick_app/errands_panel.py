"""Standing errands in the settings view."""


def build() -> None:
    """Add this part to the current Blocks context."""
