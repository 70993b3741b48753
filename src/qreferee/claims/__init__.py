"""Evidence in, verdicts out. Kinds of claim lie in a folder for each mechanism."""
