"""Sidekick from a phone, through a chat service. Only `telegram.py` knows which."""
