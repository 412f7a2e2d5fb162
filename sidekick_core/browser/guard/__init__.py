"""What an action would commit, the requests that are held for it, and its card."""
