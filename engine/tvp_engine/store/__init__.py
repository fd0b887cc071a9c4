"""Everything that is stored: one SQLite file, and photos and pictures beside it."""
