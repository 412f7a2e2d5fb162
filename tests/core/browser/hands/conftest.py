from pathlib import Path

import pytest


@pytest.fixture
def page_of():
    """One of the small pages that each show a fault once met in a real app."""
    return lambda name: (Path(__file__).parent / "pages" / f"{name}.html").read_text(encoding="utf-8")
