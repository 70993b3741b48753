"""Models whose weights are trained by gradient steps, and the one loop that trains them all."""
