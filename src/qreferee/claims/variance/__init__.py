"""Claims that attribute the variation in a score to two swept factors."""
