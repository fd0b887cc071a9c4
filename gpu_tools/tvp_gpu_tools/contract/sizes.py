"""Several sides at once, as shops and people write them: "200 x 90 x 85 cm", or "H85 x W200 x D90cm"."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from tvp_gpu_tools.contract.arguments import Object
from tvp_gpu_tools.contract.fields import Length, Positive
from tvp_gpu_tools.contract.units import LENGTH, NUMBER, UNIT, metres_in, unit_of

BY = r"\s*(?:[x\N{MULTIPLICATION SIGN}*;]|\bby\b|,\s)\s*"
NAMES = {"w": "width|wide|w", "l": "length|long|l", "d": "depth|deep|d", "h": "height|high|tall|h"}
NAME = rf"\(?(?:{'|'.join(NAMES.values())})\)?"
SIDE = rf"(?:({NAME})[:=.]?\s*)?([-\d.¼½¾].*?)\s*({NAME})?"
MOST_WITHOUT_UNIT = 6.0
"""Larger bare numbers are more likely centimetres or inches than metres."""


def is_sizes(value: object) -> bool:
    """A label has words in it, and a box has four numbers."""
    if isinstance(value, str):
        parts = re.split(BY, value.casefold()[:200])
        return len(parts) > 1 and all(re.fullmatch(SIDE, part.strip()) for part in parts)
    return isinstance(value, list | tuple) and len(value) in (2, 3)


def sides_in(value: Any) -> list[float]:
    """In metres, in the order given or, if each is named, as width, depth and height. Raises `ValueError`."""
    is_text = isinstance(value, str)
    parts = re.split(BY, value.casefold()) if is_text else [str(each).casefold() for each in value]
    names, lengths = [], []
    for part in parts:
        if not (side := re.fullmatch(SIDE, part.strip())):
            raise ValueError(f"'{part[:40]}' is not a length; write the sides as 200 x 90 x 85 cm")
        names.append((side[1] or side[3] or "").strip("()").replace("tall", "h")[:1])
        lengths.append(side[2])
    # A unit at the end is that of every side, but a number in a list is in metres.
    last = re.fullmatch(rf"{NUMBER}[ -]?({UNIT})\.?", lengths[-1])
    shared = f" {unit_of(last[1])}" if last and is_text else ""
    is_bare = [bool(re.fullmatch(rf"-?{NUMBER}", each)) for each in lengths]
    sides_m = [metres_in(each + shared * bare) for each, bare in zip(lengths, is_bare, strict=True)]
    if not shared and any(bare and each > MOST_WITHOUT_UNIT for each, bare in zip(sides_m, is_bare, strict=True)):
        raise ValueError("bare numbers are metres, and these seem too large; add the unit, as in 200 x 90 x 85 cm")
    if not any(names):
        return sides_m
    if not all(names) or len(set(names)) < len(names):
        raise ValueError("name each side once, as in W200 x D90 x H85 cm, or name none")
    return [sides_m[index] for index in sorted(range(len(names)), key=lambda index: "lwdh".index(names[index]))]


def _kind(value: object) -> str:
    if is_sizes(value):
        return "[sizes]"
    is_a_length = isinstance(value, str) and re.fullmatch(
        rf"[-+]?(\d+ )?({NUMBER}|{LENGTH})\.?", " ".join(value.casefold().split())
    )
    return "[length]" if is_a_length or isinstance(value, int | float) else "[object]"


Way = Literal["through", "into", "onto"]
Units = Literal["cm", "mm", "m", "in", "ft"]
_Sizes = Annotated[list[Positive], Field(max_length=3), BeforeValidator(sides_in), Tag("[sizes]")]
_Object = Annotated[Object, Tag("[object]")]
Extent = Annotated[Annotated[Length, Tag("[length]")] | _Sizes | _Object, Discriminator(_kind)]
"""One length, several, or an object that has them."""
