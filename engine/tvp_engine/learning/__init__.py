"""Changing the library. `evolve.py` is the paper's second algorithm."""
