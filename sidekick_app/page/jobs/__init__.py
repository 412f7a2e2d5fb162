"""An `each` loop in the conversation: its progress, and its ledger."""
