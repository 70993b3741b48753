"""Users' own models: code in their files, and features computed elsewhere."""
