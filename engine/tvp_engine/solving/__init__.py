"""Answering one question or one call. `solve.py` is the paper's first algorithm."""
