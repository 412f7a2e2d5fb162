"""What the guard remembers of one browser between steps."""

from dataclasses import dataclass


@dataclass
class Memory:
    picture: str = ""  # of the last control, if it was asked about
