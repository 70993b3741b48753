"""Gate-list, Ising, photonic and Boltzmann simulators: arrays in, arrays out."""
