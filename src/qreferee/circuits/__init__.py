"""Users' circuits, read once into a gate list, and their unentangled twins."""
