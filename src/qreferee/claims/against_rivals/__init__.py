"""Claims that compare an arm with rivals."""
