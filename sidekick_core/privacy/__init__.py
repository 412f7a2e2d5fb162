"""Finding private values, and the placeholders that stand for them."""
