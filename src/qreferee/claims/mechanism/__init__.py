"""Which ingredient of an arm moves its score."""
