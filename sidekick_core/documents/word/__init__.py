"""Word documents: made from Markdown, changed in place, and prepared for reading."""

from sidekick_core.documents.word.writing import word_file as word_file
