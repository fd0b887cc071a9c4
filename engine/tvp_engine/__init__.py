"""The loop, its libraries, the sandbox and the model providers."""
