"""File formats: bytes in and text out, or the other way."""
