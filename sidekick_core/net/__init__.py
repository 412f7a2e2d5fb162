"""Which addresses may be reached, how one is read, downloads and MCP sessions."""
