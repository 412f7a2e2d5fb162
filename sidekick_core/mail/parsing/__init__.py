"""A message's bytes as the text and attachments that a mail program would show."""
