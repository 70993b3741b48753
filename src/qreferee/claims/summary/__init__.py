"""What a report says of a study as a whole."""
