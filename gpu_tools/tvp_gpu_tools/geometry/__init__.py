"""Pure functions on arrays. Camera frame: x right, y down, z ahead. World frame: x right, y up, z ahead."""
