"""One module per kind of claim: artifacts in, verdicts out."""
