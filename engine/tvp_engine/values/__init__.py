"""The typed values that pass between the other folders."""
