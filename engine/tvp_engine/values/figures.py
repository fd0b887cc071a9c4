"""Results with named fields. A field's name ends in its unit, as in `drop_m` or `paint_l`."""

from collections.abc import Iterator
from typing import Any

UNITS = {
    "m": "m",
    "cm": "cm",
    "mm": "mm",
    "in": "in",
    "ft": "ft",
    "m2": "m²",
    "cm2": "cm²",
    "ft2": "ft²",
    "m3": "m³",
    "cm3": "cm³",
    "ft3": "ft³",
    "l": "l",
    "ml": "ml",
    "gal": "gal",
    "kg": "kg",
    "deg": "degrees",
    "percent": "%",
    "ratio": "",
}


def unit_of_field(name: str) -> str | None:
    """Empty for a ratio, and None if the name does not say."""
    return UNITS.get(name.rpartition("_")[2])


def fields_in(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value, however deep, with the name of the field that holds it."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields_in(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from fields_in(each, name)
    else:
        yield name, value


def part_of(whole: Any, key: str | int) -> Any:
    """Of what is known about a value's parts, such as their ranges, which may be nothing."""
    return whole.get(key) if isinstance(whole, dict) else whole[key] if whole else None


def units_in(value: Any) -> dict[str, str]:
    return {name: unit for name, each in fields_in(value) if is_number(each) and (unit := unit_of_field(name))}


def is_number(value: object) -> bool:
    return type(value) in (int, float)
