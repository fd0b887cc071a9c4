"""The caller's side of the networks: which run, where, and the cache of their results."""
