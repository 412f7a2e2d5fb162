"""Workbooks beyond their values: formulas, formats, and changes in place."""
