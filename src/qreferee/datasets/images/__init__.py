"""The built-in image sets."""
