"""Standing errands: what is saved, when it runs and what each run came to."""
