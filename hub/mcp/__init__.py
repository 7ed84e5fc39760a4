"""`engine mcp`: a face for assistants. It runs apart from the hub, and knows only the JSON API."""
