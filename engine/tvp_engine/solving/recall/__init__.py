"""Answering with a stored program and no model, only when the question, the program and the objects are all sure."""
