"""Users' photonic circuits, from Perceval and from MerLin."""
