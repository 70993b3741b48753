"""Linear optics with post-selected clicks, driven step by step: arrays in, arrays out."""
