"""Gauges: flat things of known size, which give a plane as well as a scale. These are the ones known by name."""

import re
from dataclasses import dataclass
from typing import Literal

from tvp_gpu_tools.contract.units import LENGTH, metres_in

PAPER_MM = {"a3": (297, 420), "a4": (210, 297), "a5": (148, 210), "letter": (215.9, 279.4), "legal": (215.9, 355.6)}
CARD, CARD_MM = r"(bank|credit|debit|payment|gift) ?card", (53.98, 85.60)
COINS_MM = {
    r"(us )?quarter( dollar)?|us 25 cent": 24.26,
    r"(us )?nickel|us 5 cent": 21.21,
    r"(us )?dime|us 10 cent": 17.91,
    r"(us|canadian) (1 )?(cent|penny)|1 us cent": 19.05,
    r"canadian quarter": 23.88,
    r"(1 )?euro|euro 1": 23.25,
    r"2 euro|euro 2": 25.75,
    r"50 euro cent": 24.25,
    r"20 euro cent": 22.25,
    r"10 euro cent": 19.75,
    r"(uk|british) (1p|penny)|1p": 20.3,
    r"(uk |british )?2p": 25.9,
    r"(uk |british )?10p": 24.5,
    r"(uk |british )?(2 pound|pound 2)": 28.4,
}
NAMED = "A3, A4, A5, Letter, Legal, bank card, US quarter, US cent, 1 euro or 2 euro"
SPELLINGS = {
    r" (on|in|next|near|beside|by|lying|taped|under) .*": "",
    r"u\.s\.|american": "us",
    "\N{EURO SIGN}": " euro ",
    "\N{POUND SIGN}": " pound ",
    r"[-_]|\b(a|an|the|of|my|white|blank|printed|printer|din|iso|sized?|sheet|paper|page|piece|coin)\b": " ",
    r"\bone\b": "1",
    r"\btwo\b": "2",
    r"(?<=euro|cent)s\b": "",
}
LYING, HANGING, EITHER = 0.93, 0.01, 0.5
LOWEST_DOOR_M = 1.8


@dataclass(frozen=True)
class Gauge:
    shape: Literal["rectangle", "disc", "ruler"]
    size_m: tuple[float, float]
    lies: float
    """The chance that it is level."""
    is_paper: bool = False
    reaches_the_floor: bool = False


def gauge_named(label: str) -> Gauge | None:
    """Such as "a sheet of A4", "2 euro coin" or "25 mm coin"."""
    name = label.casefold()
    for spelling, plain in SPELLINGS.items():
        name = re.sub(spelling, plain, name)
    name = " ".join(name.split())
    if size := PAPER_MM.get(name.removeprefix("us ")):
        return Gauge("rectangle", (size[0] / 1000, size[1] / 1000), LYING, is_paper=True)
    if re.fullmatch(CARD, name):
        return Gauge("rectangle", (CARD_MM[0] / 1000, CARD_MM[1] / 1000), LYING)
    if diameter_mm := next((each for names, each in COINS_MM.items() if re.fullmatch(names, name)), None):
        return disc(diameter_mm / 1000)
    return disc(metres_in(name)) if is_coin(label) and re.fullmatch(LENGTH, name) else None


def disc(diameter_m: float) -> Gauge:
    return Gauge("disc", (diameter_m, diameter_m), LYING)


def rectangle(label: str, size_m: tuple[float, float]) -> Gauge:
    """One whose sides were given. Its label says how it is likely to stand."""
    if re.fullmatch(r"(\w+ )*door(way| frame)?", label, re.IGNORECASE) and max(size_m) > LOWEST_DOOR_M:
        is_furniture = re.search(r"wardrobe|cupboard|cabinet|closet|fridge|shower", label, re.IGNORECASE)
        return Gauge("rectangle", size_m, HANGING, reaches_the_floor=not is_furniture)
    if re.search(r"\b(door|window|picture|poster|painting|mirror|screen|tv|wall)s?\b", label, re.IGNORECASE):
        return Gauge("rectangle", size_m, HANGING)
    is_paper = bool(re.search(r"\b(sheet|paper|page)\b", label, re.IGNORECASE))
    is_tile = bool(re.search(r"\btiles?\b", label, re.IGNORECASE))
    return Gauge("rectangle", size_m, LYING if max(size_m) < 0.45 and not is_tile else EITHER, is_paper)


def is_coin(label: str) -> bool:
    return bool(re.search(r"\b(coin|penny|cent)\b", label, re.IGNORECASE))


def may_name_a_gauge(question: str) -> bool:
    """By a word for one, or by two sides with a unit. Three sides are those of a thing that has to fit."""
    question = re.sub(r"([\d.,]+[a-z\"' ]{0,7}(x|by|\N{MULTIPLICATION SIGN}) ?){2}[\d.,]+", "", question)
    words = r"a[345]|sheet|paper|card|coin|penny|cent|quarter|nickel|dime|euro"
    sides = r"\d[a-z\"' ]{0,7}(x|by|\N{MULTIPLICATION SIGN}) ?[\d.,]+ ?(mm|cm|m|in|inch|inches|ft|feet)"
    return bool(re.search(rf"\b({words})\b|{sides}\b|[\N{{EURO SIGN}}\N{{POUND SIGN}}]", question, re.IGNORECASE))
