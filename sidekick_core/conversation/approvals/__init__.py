"""Approval cards, the decisions on them, and the rules that the user makes of those."""
