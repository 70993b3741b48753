"""The Python calls `referee` and `judge`: the workflow's core, in memory."""
