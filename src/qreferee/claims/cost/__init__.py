"""Whether an arm's score is worth its counted cost."""
