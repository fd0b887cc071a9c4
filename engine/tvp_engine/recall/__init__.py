"""Answering with a stored program and no model. Whatever is doubtful declines."""
