"""Photos, networks and geometry: the base tools."""
