"""`measure` from label and box alone, against the paper's recipe and typical sizes.

Writes overlays of each set's worst 30 photos to out/worst.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from PIL import Image

from data import DATA, OUT, SETS, perception, rows
from scoring import interval_report, mra, relative_error, strict
from tvp_gpu_tools.contract.arguments import Known, Thing
from tvp_gpu_tools.contract.reading import DRAWS, interval
from tvp_gpu_tools.scene.scene_cache import SceneCache, frame_for
from tvp_gpu_tools.scene.typical import typical
from tvp_gpu_tools.tools import readings, views

FUNCTIONS = {
    name: lambda o, name=name: o[f"{name}_m"] for name in ("height", "width", "depth", "length", "camera_distance")
}
FUNCTIONS["volume"] = lambda o: o["height_m"] * o["width_m"] * o["depth_m"]
FUNCTIONS["distance"] = lambda a, b: np.linalg.norm(np.subtract(a["center_m"], b["center_m"]))


def evaluate(row, objects):
    return eval(row["formula"], {"__builtins__": {"abs": abs, "min": min, "max": max}, **FUNCTIONS, **objects})


def papers_recipe(look, thing):
    """Box pixels times depth at the box's centre. It has no focal length; it is lent ours, to give metres."""
    depth_m, camera = look.scene.central_depth_m(thing.bbox), look.space.camera
    box = np.reshape(thing.bbox, (2, 2))
    width, height = np.ptp(box, axis=0) * depth_m / camera.focal_px
    sizes = {"width_m": width, "length_m": width, "depth_m": width, "height_m": height}
    return sizes | {"camera_distance_m": depth_m, "center_m": camera.lift(box.mean(0), np.array(depth_m))}


def typical_sizes(look, thing):
    """Never looks at the photo, so everything is equally far."""
    width, height, depth = typical(thing.label).sides_m
    sizes = {"width_m": width, "height_m": height, "depth_m": depth, "length_m": max(width, depth)}
    return sizes | {"camera_distance_m": 3.0, "center_m": np.zeros(3)}


def run(name, scenes):
    results, seconds = [], []
    for row in rows(f"{name}/measurements.jsonl"):
        photo = scenes.photo(str(DATA / name / row["image"]))
        look = scenes.look(photo, Known(confirmed=True), frame_for(photo, None))  # That the photo is upright.
        things = {
            key: Thing.model_validate({"label": each["label"], "bbox": each["box"]}, context=look.frame)
            for key, each in row["objects"].items()
        }
        _ = look.scale
        start = time.perf_counter()
        found = {key: readings.measure(look, thing) for key, thing in things.items()}
        seconds.append((time.perf_counter() - start) / len(things))
        draws = [evaluate(row, {key: each.result(draw) for key, each in found.items()}) for draw in range(1 + DRAWS)]
        result = row | {"ours": draws[0], "draws": draws, "picture": views.annotated(look)[::2, ::2].copy()}
        for baseline in (papers_recipe, typical_sizes):
            result[baseline.__name__] = evaluate(row, {key: baseline(look, thing) for key, thing in things.items()})
        results.append(result)
    print(f"\n{name}: slowest fit {max(seconds):.2f} s an object, with its mask cached")
    return results


def report(name, results):
    groups = defaultdict(list)
    for each in results:
        kind = each["formula"].partition("(")[0] if name != "omni3d-dev" else "sizes"
        groups[kind if each["answer_type"] == "float" else "comparisons"].append(each)
    for kind, group in groups.items():
        for method in ("ours", "papers_recipe", "typical_sizes"):
            if kind == "comparisons":
                scores = f"{np.mean([each[method] == each['answer'] for each in group]):.1%} right"
            else:
                errors = [relative_error(each[method], each["answer"]) for each in group]
                scores = f"within 10% {strict(errors):.1f}, MRA {mra(errors):.1f}"
                scores += f", median error {np.median(np.nan_to_num(errors, nan=np.inf)):.1%}"
            print(f"  {kind} ({len(group)}), {method}: {scores}")
    numbers = [each for each in results if each["answer_type"] == "float"]
    print(" ", interval_report(*zip(*[(e["ours"], interval(e["draws"]), e["answer"]) for e in numbers], strict=True)))

    worst = {}
    for each in sorted(numbers, key=lambda each: -relative_error(each["ours"], each["answer"])):
        worst.setdefault(each["image"], each)
    (OUT / "worst").mkdir(parents=True, exist_ok=True)
    for rank, each in enumerate(list(worst.values())[:30]):
        Image.fromarray(each["picture"]).save(OUT / "worst" / f"{name}-{rank:02}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    np.seterr(invalid="ignore")  # Typical sizes alone can make a formula 0 / 0.
    scenes = SceneCache(perception())
    for name in parser.parse_args().sets:
        report(name, run(name, scenes))
