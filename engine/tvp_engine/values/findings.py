"""A value with all that the person must be told about it, and the one place where that becomes a summary."""

from dataclasses import dataclass
from typing import Any

from tvp_engine.values.answers import in_words
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.caveats import Caveat, caveats_in_words
from tvp_gpu_tools.contract.reading import Reading

MOST_LISTED = 8
MOST_FITS = 3
LONGEST_LISTING = 600


@dataclass(frozen=True)
class Finding:
    value: Any
    unit: str | None = None
    interval: list[float] | None = None
    intervals: dict[str, list[float]] | list[list[float]] | None = None
    """For the numbers in a dict or a list."""
    probability: float | None = None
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
    value, intervals = finding.value, finding.intervals
    if isinstance(intervals, list):
        shown = [in_words(each, None, ends) for each, ends in zip(value[:MOST_LISTED], intervals, strict=False)]
        return ", ".join(shown) + (" and more" if len(value) > MOST_LISTED else "")
    if intervals:
        shown = [
            f"{name} {in_words(each, 'm' if name.endswith('_m') else None, intervals.get(name))}"
            for name, each in value.items()
        ]
        return ", ".join(shown)[:LONGEST_LISTING]
    return in_words(value, finding.unit, finding.interval, finding.probability)
