"""The quantum parts of a Torch module: finding them as it runs, and replacing them."""
