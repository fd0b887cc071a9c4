"""Numbers and lengths as people write them, and as they like to read them."""

import math
import re
import unicodedata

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
    if not (found := re.fullmatch(LENGTH, " ".join(text.casefold().split()).rstrip("."))):
        raise ValueError(f"'{text[:40]}' is not a length; write it as 2.1 m, 210 cm or 6'11\"")
    number, unit = number_in(found[1], decimal_comma=decimal_comma), str(unit_of(found[2]))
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


def in_words(value: float, unit: str | None, interval: list[float] | None = None) -> str:
    """Such as "0.85 m (2 ft 10 in; 90% range 0.70 to 1.00 m)", with no more digits than the range supports."""
    low, high = interval or (value, value)
    step, name = _step(value, high - low), f" {unit}" if unit else ""
    notes = []
    if symbol := unit_of(unit):
        metres, width = value * UNIT_M[symbol], (high - low) * UNIT_M[symbol]
        notes.append(
            _imperial(metres, width) if symbol.endswith("m") else f"{_on_grid(metres, _step(metres, width))} m"
        )
    if interval:
        ends = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
        notes.append(f"90% range {_on_grid(ends[0], step)} to {_on_grid(ends[1], step)}{name}")
    number = _on_grid(value, step) if interval else f"{float(_on_grid(value, step)):.10g}"
    return f"{number}{name}" + (f" ({'; '.join(notes)})" if notes else "")


def _step(value: float, width: float) -> float:
    """One or five times a power of ten: at most a fifth of the range, and no finer than three digits."""
    rough = max(min(width / 5, abs(value) / 8 or math.inf), 10.0 ** (math.floor(math.log10(abs(value) or 1)) - 2))
    power = 10.0 ** math.floor(math.log10(rough) + 1e-9)
    return 5 * power if rough >= 5 * power else power


def _on_grid(value: float, step: float) -> str:
    return f"{round(value / step) * step:.{max(0, -math.floor(math.log10(step) + 1e-9))}f}"


def _imperial(metres: float, width_m: float) -> str:
    inches, width = metres / INCH_M, width_m / INCH_M
    if abs(inches) < 10:
        return f"{_on_grid(inches, max(0.1, _step(inches, width)))} in"
    if abs(inches) < 35.5:
        return f"{inches:.0f} in"
    if abs(inches) > 240 or (width > 48 and abs(inches) > 96):
        return f"{_on_grid(inches / 12, max(1, _step(inches / 12, width / 12)))} ft"
    feet, rest = divmod(round(abs(inches)), 12)
    return f"{'-' if inches < 0 else ''}{feet} ft" + f" {rest} in" * bool(rest)
