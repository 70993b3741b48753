"""Digests, checked Parquet artifacts and atomic writes."""
