"""Rivals that share a circuit's classical structure: a few products of its encoding functions."""
