"""Many questions or photos in one run, and the files that list them."""
