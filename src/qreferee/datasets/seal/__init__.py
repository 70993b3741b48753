"""Keep the rows that drafts have used out of the held-back set, however a file is edited."""
