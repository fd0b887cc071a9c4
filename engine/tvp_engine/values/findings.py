"""A value with all that the person must be told about it, and the one place where that becomes a summary."""

from dataclasses import dataclass
from typing import Any

from tvp_engine.values.answers import in_words, same
from tvp_engine.values.figures import is_number, part_of, unit_of_field
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.caveats import Caveat, caveats_in_words
from tvp_gpu_tools.contract.reading import Reading
from tvp_gpu_tools.contract.units import UNIT_M

MOST_LISTED = 8
MOST_FITS = 3
LONGEST_LISTING = 900


@dataclass(frozen=True)
class Finding:
    value: Any
    unit: str | None = None
    interval: list[float] | None = None
    intervals: Any = None
    """For the numbers in a dict or a list, however nested, in the same shape."""
    probability: float | None = None
    probabilities: Any = None
    """The same for its words and booleans."""
    caveats: tuple[Caveat, ...] = ()
    fits: tuple[Reading, ...] = ()
    advice: Advice | None = None
    statement: str | None = None
    """A base tool's own sentence about its values."""

    @property
    def is_a_verdict(self) -> bool:
        return len(self.fits) == 1 and self.value in (self.fits[0].certain["verdict"], self.fits[0].result())


def summary(finding: Finding, lead: str, basis: str = "") -> str:
    """Such as "The answer is 1.2 m (3 ft 11 in; 90% range 1.0 to 1.4 m), measured. Take care: ..."."""
    statement = finding.statement or f"{lead} {_value_in_words(finding)}{f', {basis}' if basis else ''}."
    sentences = [] if finding.is_a_verdict else [statement]
    sentences += [fit.summary for fit in finding.fits[:MOST_FITS]]
    return " ".join(filter(None, [*sentences, caveats_in_words(finding.caveats), str(finding.advice or "")]))


def _value_in_words(finding: Finding) -> str:
    value = finding.value
    if isinstance(value, dict):
        value = _without_repeats(value, finding.fits[:MOST_FITS]) or value
    if finding.intervals or finding.probabilities or (value and isinstance(value, dict)):
        return _listing(value, finding.intervals, finding.probabilities, None)[:LONGEST_LISTING]
    return in_words(value, finding.unit, finding.interval, finding.probability)


def _without_repeats(figures: dict[str, Any], fits: tuple[Reading, ...]) -> dict[str, Any]:
    """Less what a fit's own sentence says, and a length again in another unit, as each is given in two."""
    said = [fit.certain.get(name) for fit in fits for name in ("verdict", "how", "in_the_way")]
    kept = {}
    lengths_m: dict[str, float] = {}
    for name, each in figures.items():
        if isinstance(each, float) and (unit := unit_of_field(name)) in UNIT_M:
            if same(lengths_m.get(_name_in_words(name)), length_m := each * UNIT_M[unit], 1e-3):
                continue
            lengths_m[_name_in_words(name)] = length_m
        if not (isinstance(each, str | list) and each in said):
            kept[name] = each
    return kept


def _name_in_words(field: str) -> str:
    """Without its unit, which follows the number."""
    return ((unit_of_field(field) and field.rpartition("_")[0]) or field).replace("_", " ")


def _listing(value: dict[str, Any] | list[Any], intervals: Any, probabilities: Any, unit: str | None) -> str:
    shown = []
    for key, each in value.items() if isinstance(value, dict) else enumerate(value[:MOST_LISTED]):
        own_unit = unit_of_field(key) if isinstance(key, str) else unit
        ends, chance = (part_of(doubts, key) for doubts in (intervals, probabilities))
        if isinstance(each, dict | list):
            words = f"[{_listing(each, ends, chance, own_unit)}]"
        else:
            words = in_words(("no", "yes")[each] if isinstance(each, bool) else each, own_unit, ends, chance)
        shown.append(
            f"{_name_in_words(key)}{' ' if is_number(each) else ': '}{words}" if isinstance(key, str) else words
        )
    return ", ".join(shown) + (" and more" if len(shown) < len(value) else "")
