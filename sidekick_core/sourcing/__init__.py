"""Where a figure or a link came from. Approval cards and verdicts both ask."""
