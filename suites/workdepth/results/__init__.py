"""The table of results: its schema, its store, and what can be read from it."""
