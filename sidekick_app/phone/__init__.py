"""Sidekick from a phone, through a chat service."""
