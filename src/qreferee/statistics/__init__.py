"""Intervals, tests, verdict rules and symbolic checks: arrays in, values out."""
