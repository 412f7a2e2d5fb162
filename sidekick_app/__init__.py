"""Ways in: the page, its server, the command line and the phone."""

from sidekick_core import moved as moved
