"""MiniWoB++: small pages that each ask for one thing, and score it themselves."""
