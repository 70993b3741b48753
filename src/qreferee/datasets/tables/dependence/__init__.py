"""Find rows that depend on each other, so that a random split would score memory as skill."""
