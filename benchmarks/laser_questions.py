"""The spans of the laser-scanned rooms as questions, end to end, for a model to answer through benchmarks/relay.py.

laser_questions.py FOLDER ARM [reference]

The points are ringed and lettered on a copy of each photo. A photo's three questions are asked in turn.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from data import DATA, OUT, rows
from laser import report
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import load_settings
from tvp_engine.solving import solve
from tvp_gpu_tools.networks.perception import Perception

PHOTOS_AT_ONCE = 25


def marked(row, folder, referenced):
    points = {name: pixel for span in row["spans"] for name, pixel in zip(span["names"], span["points"], strict=True)}
    if referenced:
        points |= zip("RS", row["reference"]["points"], strict=True)
    image = Image.open(DATA / "laser-rooms" / row["image"])
    draw = ImageDraw.Draw(image)
    for name, (x, y) in points.items():
        draw.circle((x, y), 8, outline="red", width=2)
        at = x + (16 if x < image.width - 30 else -16), max(y - 12, 8)
        draw.text(at, name, "red", ImageFont.load_default(15), "mm", stroke_width=1, stroke_fill="white")
    image.save(path := folder / f"{Path(row['image']).stem}.png")
    return str(path), {name: f"{name} ({x:.0f}, {y:.0f})" for name, (x, y) in points.items()}


def ask(engine, row, folder, referenced):
    image, named = marked(row, folder, referenced)
    for span in row["spans"]:
        a, b = (named[name] for name in span["names"])
        arguments = {"image": image, "question": f"How far is point {a} from point {b}, in a straight line in 3D?"}
        if referenced:
            arguments["question"] += (
                f" Points {named['R']} and {named['S']} are {row['reference']['length_m']} m apart."
            )
            arguments["known"] = {"reference": row["reference"], "confirmed": True}
        engine.ensure(job_id := f"{Path(image).stem}_{''.join(span['names'])}", "solve_spatial", arguments)
        while (result := engine.wait(job_id, 1))["status"] in ("running", "needs_reply"):
            time.sleep(1)
        yield row, span["length_m"], result


if __name__ == "__main__":
    folder, arm, referenced = Path(sys.argv[1]).absolute(), sys.argv[2], "reference" in sys.argv[3:]
    (folder / "marked").mkdir(parents=True, exist_ok=True)
    (folder / "settings.toml").write_text(f'arm = "{arm}"\nstarter = false\nrequest_expiry_s = 86400\n')
    solve.prefetch = lambda _: None  # Spans seldom need a network, and this saves running all three on each photo.
    settings = load_settings(home=folder)
    engine = Engine(Services(settings, Perception(settings, OUT / "cache")))
    with ThreadPoolExecutor(PHOTOS_AT_ONCE) as pool:
        by_photo = pool.map(
            lambda row: [*ask(engine, row, folder / "marked", referenced)], rows("laser-rooms/spans.jsonl")
        )
        results = [each for three in by_photo for each in three]
    (OUT / f"laser-{folder.name}.json").write_text(json.dumps(results))
    report(arm, [(row, true, result.get("answer") or 0, result.get("interval")) for row, true, result in results])
    engine.services.close()
