"""Getting a photo in: from a path, a data URL, the web, or a list of the newest."""
