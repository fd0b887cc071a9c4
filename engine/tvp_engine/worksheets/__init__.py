"""A photo's kept measurements, which follow what is pinned to it."""
