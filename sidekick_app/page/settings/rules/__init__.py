"""The card for the rules that spare an approval."""
