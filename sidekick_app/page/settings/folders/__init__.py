"""The card for granted folders."""
