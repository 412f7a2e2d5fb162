"""Errands on real web software, which is installed on first use and scored from its own data."""
