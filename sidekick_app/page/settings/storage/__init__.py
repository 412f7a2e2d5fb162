"""The card for the space used."""
