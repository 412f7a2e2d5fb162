"""The card that connects an account, shown once for mail and once for the calendar."""
