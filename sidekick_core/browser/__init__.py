"""Chromium through Playwright MCP: compact page text, what a click would commit, and the live screen."""
