"""`measure` on rendered rooms with exact truth and exact hints, for random cameras that it is not told of."""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from rendered import random_room

if __name__ == "__main__":
    for name, scale in (("full size, sensor depth", 1.0), ("a tenth of the size, one reference length", 0.1)):
        errors = []
        for seed in range(100, 140):
            room, label = random_room(seed, scale)
            true, hints = room.things[label].sides_m, {"exact": True, "support": "floor", "facing": "camera"}
            with tempfile.TemporaryDirectory() as folder:
                room.save(Path(folder))
                room.network_scale = 1 / scale
                look = room.look(depth_file=f"{folder}/room.npy") if scale == 1 else room.look(confirmed=True)
            thing = room.thing(label, known_m=None if scale == 1 else {"height": true[1]}, **hints)
            errors.append(np.abs(look.locate(thing).boxes.sides_m[0] / true - 1).max())
        print(
            f"{name}: worst side's error is {np.median(errors):.2%} at the median and {max(errors):.2%} at most; "
            f"{np.sum(np.array(errors) < 0.01)} of {len(errors)} scenes are within 1%"
        )
