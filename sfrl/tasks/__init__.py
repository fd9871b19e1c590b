"""Tasks: lists, files, and which ones get a head."""
