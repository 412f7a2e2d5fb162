"""Ways in: the parts of the page, the command line and the scheduler."""
