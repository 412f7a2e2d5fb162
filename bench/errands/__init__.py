"""Errands on local sites and files, each scored by code from the state that it leaves."""
