"""Word documents: made from Markdown, changed in place, and prepared for reading."""
