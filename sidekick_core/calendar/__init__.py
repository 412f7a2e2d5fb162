"""Calendars over CalDAV, read-only links, and .ics files."""
