"""Models that are the user's own code, from a file or from a running program."""
