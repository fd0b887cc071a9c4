"""Opening photos and depth files as people save them."""
