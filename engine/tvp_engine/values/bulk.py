"""Whether a value is small enough to look at.

A list that holds the same list twice, forty times over, takes no memory, and for ever to print or validate.
"""

from collections.abc import Collection, Mapping
from typing import Any

DEEPEST = 32
LONGEST_INTEGER_BITS = 1000


def is_small(value: Any, most: int) -> bool:
    """Whether it has at most `most` characters and items, counting what is shared each time."""
    waiting = [(value, 0)]
    while waiting:
        value, depth = waiting.pop()
        if isinstance(value, BaseException):
            value = value.args
        value = getattr(value, "attributes", value)  # An instance of a program's own class.
        if isinstance(value, Collection):
            most -= len(value)
            if most < 0 or depth > DEEPEST:
                return False
            if not isinstance(value, str | bytes | bytearray):
                parts = [*value, *value.values()] if isinstance(value, Mapping) else value
                waiting += [(part, depth + 1) for part in parts]
        elif isinstance(value, int) and value.bit_length() > LONGEST_INTEGER_BITS:
            return False
    return True
