"""Running model-written programs with no access to anything but the tools."""
