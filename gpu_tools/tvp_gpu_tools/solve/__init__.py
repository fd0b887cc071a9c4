"""One robust least-squares problem for a photo: its camera, its room and the points that were surveyed in it."""
