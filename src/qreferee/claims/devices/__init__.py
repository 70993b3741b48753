"""What a real processor would give, and how fast."""
