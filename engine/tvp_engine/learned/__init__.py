"""Learned tools: their declarations, the checks on them, and how examples come to share one."""
