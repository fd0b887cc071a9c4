"""Spans in laser-scanned rooms, alone and with one known length.

laser.py survey   from the model-written surveys, with no network
laser.py pixels   from the two pixels alone, with no model

The solve's tolerances were chosen on all of these rooms, so none of them is held out.
"""

import sys

import numpy as np

from data import DATA, perception, rows
from scoring import interval_report, relative_error
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.tools import comparisons


def report(name, results):
    """Each result is a row of the data set, a true length, an estimate and its range."""
    _, true, values, ranges = zip(*results, strict=True)
    ranged = [each for each in zip(values, ranges, true, strict=True) if each[1]]
    held = f"of {len(ranged)}, {interval_report(*zip(*ranged, strict=True))}" if ranged else ""
    print(f"{name} ({len(results)}): median error {np.median(relative_error(values, true)):.1%} {held}")


def run(scenes, *, surveyed, referenced):
    for row in rows("laser-rooms/spans.jsonl"):
        photo = scenes.photo(str(DATA / "laser-rooms" / row["image"]))
        known = Known(survey=row["survey"] if surveyed else None, reference=row["reference"] if referenced else None)
        try:
            (look := scenes.look(photo, known)).check(["reference"])
        except UserError as error:
            print(f"{row['image']} is measured without its reference: {error}")
            look = scenes.look(photo, Known(survey=known.survey))
        for span in row["spans"]:
            draws = comparisons.distance(look, *(Spot(pixel=each) for each in span["points"])).uncertain["distance_m"]
            yield row, span["length_m"], draws[0], interval(draws)


if __name__ == "__main__":
    scenes, data = SceneCache(perception()), rows("laser-rooms/spans.jsonl")
    for name, field in (("alone", "by_eye_m"), ("with the reference", "by_eye_with_reference_m")):
        report(f"By eye, {name}", [(row, span["length_m"], span[field], None) for row in data for span in row["spans"]])
        report(f"Measured, {name}", list(run(scenes, surveyed=sys.argv[1] == "survey", referenced=name != "alone")))
