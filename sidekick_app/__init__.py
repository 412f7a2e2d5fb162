"""Ways in: the page, its server, the command line and the phone."""
