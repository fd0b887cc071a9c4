"""`area` and `angle` on the printed boards, from the loose corners of a card-sized rectangle. No network is run.

The spans of a photo end at six crossings of the board, whose places in squares give every true area and angle.
"""

import itertools

import numpy as np

from data import DATA, rows
from gauges import STATED_M, call
from scoring import interval_report, relative_error

CROSSINGS = np.array([(0, 0), (8, 0), (8, 5), (0, 5), (1, 1), (7, 4)])
OUTLINES = {(0, 1, 2, 3): 40, (0, 1, 2): 20, (1, 2, 3): 20, (4, 1, 5, 3): 27, (0, 1, 5, 3): 33.5, (0, 1, 2, 3, 4): 37.5}
"""In squares. The last is hollow."""


def marks(row):
    (a, b), (_, c), (d, _), _, (e, f) = (each["points"] for each in row["spans"])
    return [{"pixel": pixel, "on": "reference"} for pixel in (a, b, c, d, e, f)]


def areas(path, reference, places):
    for corners, squares in OUTLINES.items():
        result = call("area", path, reference, outline=[places[each] for each in corners])
        yield result["area_m2"], result["intervals"]["area_m2"], squares * STATED_M**2


def angles(path, reference, places):
    """Each of the 60 that the crossings make."""
    for b in range(len(places)):
        for a, c in itertools.combinations(set(range(len(places))) - {b}, 2):
            first, second = (complex(*(CROSSINGS[end] - CROSSINGS[b])) for end in (a, c))
            result = call("angle", path, reference, a=places[a], b=places[b], c=places[c])
            yield result["angle_deg"], result["intervals"]["angle_deg"], abs(np.angle(first / second, deg=True))


def on_boards(measured):
    photos = [(DATA / "boards" / row["image"], row["reference"], marks(row)) for row in rows("boards/spans.jsonl")]
    return zip(*(each for photo in photos for each in measured(*photo)), strict=True)


if __name__ == "__main__":
    values, ranges, true = on_boards(areas)
    errors = relative_error(values, true)
    print(
        f"Areas ({len(true)}): median error {np.median(errors):.2%}, worst {max(errors):.2%}, "
        f"{np.mean(errors < 0.02):.0%} within 2%; {interval_report(values, ranges, true)}"
    )
    values, ranges, true = on_boards(angles)
    errors, (low, high) = np.abs(np.subtract(values, true)), np.transpose(ranges)
    print(
        f"Angles ({len(true)}): median error {np.median(errors):.2f} degrees, worst {max(errors):.2f}, "
        f"{np.mean(errors < 1.5):.0%} within 1.5; intervals hold {np.mean((low <= true) & (true <= high)):.1%}, "
        f"median width {np.median(high - low):.1f} degrees"
    )
