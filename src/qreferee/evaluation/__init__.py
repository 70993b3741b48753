"""Splits, search, the ridge readout and metrics."""
