"""Scoring ways of answering on a data set. True answers are read only in `truth`, and used only after a run."""
