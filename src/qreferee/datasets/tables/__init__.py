"""Users' own tables: reading a file, and deciding what its columns are."""
