"""The Browser tab."""
