"""Numbers and lengths as people write them, and as they like to read them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

INCH_M = 0.0254
_SPELLINGS = {
    "mm": (0.001, "millimet(?:er|re)s?|mm"),
    "cm": (0.01, "centimet(?:er|re)s?|cms?"),
    "km": (1000.0, "kilomet(?:er|re)s?|km"),
    "m": (1.0, "met(?:er|re)s?|m"),
    "in": (INCH_M, "inch(?:es)?|in|\"|''|\N{RIGHT DOUBLE QUOTATION MARK}|\N{DOUBLE PRIME}"),
    "ft": (12 * INCH_M, "feet|foot|ft|'|\N{RIGHT SINGLE QUOTATION MARK}|\N{PRIME}"),
    "yd": (36 * INCH_M, "yards?|yds?"),
}
UNIT_M = {unit: metres for unit, (metres, _) in _SPELLINGS.items()}
UNIT = f"(?:{'|'.join(spelling for _, spelling in _SPELLINGS.values())})(?![^\\W\\d])"
NUMBER = r"(?:(?:\d+[ -])?\d+/\d+|\d*\s?[¼½¾]|\d+(?:[.,]\d+)*|\.\d+)"
LENGTH = rf"({NUMBER})[ -]?({UNIT})(?:\.?[ -]?({NUMBER})(?: ?({UNIT}))?)?"
"""Such as 1,5 m, 6'2", 6 ft 2, 1m80 or 31 1/2 inches."""


def unit_of(word: str | None) -> str | None:
    """A length unit's symbol, however it is spelt."""
    text = (word or "").strip(" .").casefold()
    return next((unit for unit, (_, spelling) in _SPELLINGS.items() if re.fullmatch(spelling, text)), None)


def number_in(text: str, *, decimal_comma: bool = False) -> float:
    """Raises `ValueError`. A comma before exactly three digits is ambiguous, unless `decimal_comma` settles it."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if found := re.fullmatch(r"(?:(\d+)[ -]?)??(?:(\d+)/([1-9]\d*)|([¼½¾]))", text):
        whole, above, below, glyph = found.groups()
        return int(whole or 0) + (unicodedata.numeric(glyph) if glyph else int(above) / int(below))
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}{re.escape('.' if decimal_comma else ',')}\d{{3}}", text):
        thousands = re.sub("[.,]", "", text)
        raise ValueError(f"{text} could be {thousands} or {text.replace(',', '.')}; write it without grouping")
    if re.fullmatch(r"-?\d{1,3}(,\d{3})+\.\d+|-?\d{1,3}(,\d{3}){2,}", text):
        text = text.replace(",", "")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d{1,2})?", text):
        raise ValueError(f"'{text[:40]}' is not a number")
    return float(text.replace(",", "."))


def length_in(text: str, *, decimal_comma: bool = False) -> tuple[float, str]:
    """A length's number and unit. One in two parts is given in its first unit."""
    typed = re.sub(r"(?<=\d) (?=\d{3}(?![\d/]))", "", " ".join(text.casefold().split()).rstrip("."))
    if not (found := re.fullmatch(LENGTH, typed)):
        raise ValueError(f"'{text[:40]}' is not a length; write it as 2.1 m, 210 cm or 6'11\"")
    number, unit = number_in(found[1], decimal_comma=decimal_comma), str(unit_of(found[2]))
    # Nobody measures to a thousandth of these, and half the world groups digits with a point.
    if unit in ("mm", "cm") and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", found[1]):
        raise ValueError(f"{found[1]} {unit} could be {found[1].replace('.', '')} or {number:g}; write one of those")
    if found[3]:
        lesser = unit_of(found[4]) or {"ft": "in", "m": "cm"}.get(unit, unit)
        part = number_in(found[3]) * UNIT_M[lesser] / UNIT_M[unit]
        # 1m8 is said for both 1.08 and 1.80.
        if UNIT_M[lesser] >= UNIT_M[unit] or part >= 1 or (unit == "m" and not found[4] and len(found[3]) != 2):
            raise ValueError(f"'{text[:40]}' can be read in more than one way; give one number and its unit")
        number += part
    return number, unit


def metres_in(text: str) -> float:
    """A bare number is in metres."""
    if re.fullmatch(rf"\s*[-+]?{NUMBER}\s*", text):
        return number_in(text)
    number, unit = length_in(text)
    return number * UNIT_M[unit]


@dataclass(frozen=True)
class Figure:
    """A number as it is shown."""

    number: str
    converted: str
    """Into the other system of units, if it is a length."""
    ends: str


def figure(value: float, unit: str | None, interval: list[float] | None = None) -> Figure:
    """With no more digits than the range supports. The conversion is of the number as shown, so the two agree."""
    low, high = interval or (value, value)
    step = _step(value, high - low)
    number = _on_grid(value, step) if interval else f"{float(_on_grid(value, step)):.10g}"
    converted = ends = ""
    if symbol := unit_of(unit):
        metres = float(number) * UNIT_M[symbol]
        converted = _imperial(metres) if symbol.endswith("m") else f"{_on_grid(metres, _step(metres, 0))} m"
    elif unit in ("mm²", "cm²", "m²", "m2"):
        converted = _imperial_area(float(number) * UNIT_M[unit[:-1]] ** 2)
    elif unit in ("m³", "m3"):
        feet = float(number) / UNIT_M["ft"] ** 3
        converted = f"{_on_grid(feet, _step(feet, abs(feet)))} cu ft"
    if interval:
        first, last = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        ends = f"{_on_grid(first, step)} to {_on_grid(last, step)} {unit or ''}".strip()
    return Figure(number, converted, ends)


def in_words(value: float, unit: str | None, interval: list[float] | None = None) -> str:
    """Such as "0.85 m (33 in; 90% range 0.70 to 1.00 m)"."""
    shown = figure(value, unit, interval)
    notes = "; ".join(filter(None, [shown.converted, shown.ends and f"90% range {shown.ends}"]))
    return " ".join(filter(None, [shown.number, unit, notes and f"({notes})"]))


def on_label(length_m: float, unit: str = "m", doubt_m: float = 0.0) -> str:
    """Short, for a picture: "1.25 m", "125 cm" or "4 ft 1 in". A length in doubt loses its last digit."""
    if unit == "ft":
        feet, inches = divmod(round(length_m / INCH_M), 12)
        return f"{feet} ft{f' {inches} in' if inches else ''}" if feet else on_label(length_m, "in", doubt_m)
    if unit == "m" and length_m < 0.1:
        unit = "mm"
    value = length_m / UNIT_M[unit]
    is_rough = doubt_m > 0.02 and length_m > 0.03
    step = {"m": 0.01, "mm": 10 if is_rough else 1}.get(unit, 1 if is_rough or value >= 10 else 0.1)
    return f"{_on_grid(value, step)} {unit}"


def together(labels: Iterable[str], joint: str) -> str:
    """With a unit that they share given once: "49 to 114 cm"."""
    *rest, last = labels
    unit = last.rpartition(" ")[2]
    if all(re.fullmatch(rf"[\d.]+ {unit}", each) for each in (*rest, last)):
        rest = [each.removesuffix(f" {unit}") for each in rest]
    return joint.join([*rest, last])


def area_on_label(area_m2: float, unit: str = "m") -> str:
    if not unit.endswith("m"):
        return _imperial_area(area_m2)
    value, unit = (area_m2 * 1e4, "cm²") if area_m2 < 0.1 else (area_m2, "m²")
    return f"{_on_grid(value, _step(value, 0))} {unit}"


def _step(value: float, width: float) -> float:
    """A power of ten: at most a fifth of the range and a fifteenth of the value, and no finer than three digits."""
    rough = max(min(width / 5, abs(value) / 15 or math.inf), 10.0 ** (math.floor(math.log10(abs(value) or 1)) - 2))
    return float(10.0 ** math.floor(math.log10(rough) + 1e-9))


def _on_grid(value: float, step: float) -> str:
    return f"{round(value / step) * step:.{max(0, -round(math.log10(step)))}f}"


def _imperial_area(area_m2: float) -> str:
    inches = area_m2 / INCH_M**2
    value, unit = (inches, "sq in") if abs(inches) < 144 else (inches / 144, "sq ft")
    return f"{_on_grid(value, _step(value, math.inf if value else 0))} {unit}"


def _imperial(metres: float) -> str:
    inches = metres / INCH_M
    if abs(inches) < 10:
        return f"{inches:.{2 if 0 < abs(inches) < 1 else 1}f} in"
    if abs(inches) < 35.5:
        return f"{inches:.0f} in"
    if abs(inches) > 240:
        return f"{inches / 12:.0f} ft"
    feet, rest = divmod(round(abs(inches)), 12)
    return f"{'-' if inches < 0 else ''}{feet} ft{f' {rest} in' if rest else ''}"
