"""Whether an arm is ahead of its rivals, and where."""
