"""The kinds of object that recall knows. The table is model-written.

In `kinds.csv`, `names` are true synonyms, `includes` are the narrower kinds that the name also covers, and `impostors`
are those that the detector often takes for this one. `words` mean one thing only for that kind: a table's "wide" may be
either of its sides, a bath's "deep" is its inside, and a picture's "high" is where it hangs, so those are left out.
A kind that the detector cannot tell from its siblings, such as a floor lamp, has no row of its own.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Kind:
    names: tuple[str, ...]
    includes: tuple[str, ...]
    impostors: tuple[str, ...]
    words: tuple[str, ...]

    @property
    def labels(self) -> set[str]:
        """Every name that one of these may go by."""
        synonyms = (name for narrower in self.includes if narrower in kinds() for name in kinds()[narrower].names)
        return {*self.names, *self.includes, *synonyms}


@cache
def kinds() -> dict[str, Kind]:
    """By each of their names."""
    found: dict[str, Kind] = {}
    for row in csv.DictReader((files(__package__) / "kinds.csv").read_text("utf-8").splitlines()):
        kind = Kind(**{column: tuple(filter(None, cell.split("|"))) for column, cell in row.items()})
        found |= dict.fromkeys(kind.names, kind)
    return found
