"""The kinds of evidence, one to a file. The solver knows none of them."""
