"""The base tools, and the pictures that they draw."""
