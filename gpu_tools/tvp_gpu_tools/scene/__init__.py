"""One photo in 3D: its camera, its scale and the things in it."""
