"""The ways of working that an evaluation compares. `table.py` says which steps each one takes."""
