"""What one setting, or noise, does to an arm that is already tuned."""
