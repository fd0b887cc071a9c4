"""Each stated limit, and the largest ordinary photos, in a process of its own under a cap on memory and time.

    python benchmarks/limits.py

A refusal has to come within a second of processor time, and a runaway program has to be stopped.
"""

import base64
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pillow_heif
import psutil
import skimage.data
from PIL import ExifTags, Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rendered import Eyes, living_room
from tvp_engine.engine import Engine
from tvp_engine.services import Services
from tvp_engine.settings import Settings

CAP_BYTES = 3 * 2**30
"""Of address space."""
CAP_S = 120
DOUBLED = "a = [1]\nfor _ in range(40):\n    a = [a, a]\n"
REFUSED = {
    "201 MB file": lambda: ("camera", {"image": "big.jpg"}),
    "256 megapixels": lambda: ("camera", {"image": "wide.png"}),
    "3,600 megapixels": lambda: ("camera", {"image": "bomb.jpg"}),
    "201 MB data URL": lambda: ("camera", {"image": "data:;base64," + base64.b64encode(bytes(201 * 10**6)).decode()}),
    "53-megapixel depth map": lambda: ("camera", {"known": {"depth_file": "depth.npy"}}),
    "4,001-character question": lambda: ("solve_spatial", {"question": "x" * 4001}),
    "100 MB question": lambda: ("solve_spatial", {"question": "x" * 10**8}),
    "50,001-character program": lambda: ("run_program", {"program": "#" * 50_001}),
    "a million objects": lambda: ("run_program", {"program": "1", "objects": {"a": ["desk"] * 10**6}}),
    "65th job": lambda: ("camera", {}),
}
STOPPED = {
    "endless loop": "while True:\n    pass",
    "8 GB list": "final_result = [0] * 10**9",
    "endless printing": "while True:\n    print('x' * 999)",
    "2**40 items as the answer": DOUBLED + "final_result = a",
    "2**40 items as an argument": DOUBLED + "loc(image, a)",
    "endless pictures": "for n in range(999):\n    view(image, 'crop', [0, 0, 99 + n % 500, 400])",
}
OPENED = ("48.jpg", "48.heic", "48.png", "48-alpha.png", "200.jpg")


def make_files():
    living_room().save(Path())
    with Path("big.jpg").open("wb") as file:
        file.truncate(201 * 10**6)
    Image.new("1", (16000, 16000)).save("wide.png")
    Image.new("L", (257, 257)).save("bomb.jpg")
    Path("bomb.jpg").write_bytes(Path("bomb.jpg").read_bytes().replace(b"\x08\1\1\1\1", b"\x08\xea\x60\xea\x60", 1))
    np.lib.format.open_memmap("depth.npy", "w+", np.uint16, (6300, 8400))
    photo, exif = Image.fromarray(skimage.data.stereo_motorcycle()[0]).resize((8064, 6048)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo.save("48.jpg", exif=exif)
    pillow_heif.register_heif_opener()
    photo.save("48.heic", enc_params={"preset": "ultrafast"}, tile_size=512)
    photo.save("48.png", exif=exif, compress_level=1)
    photo.convert("RGBA").save("48-alpha.png", compress_level=1)
    photo.resize((16320, 12240), Image.Resampling.NEAREST).save("200.jpg", exif=exif)


def attempt(name):
    eyes = Eyes(living_room())
    with closing(Services(Settings(home=Path(f"home-{os.getpid()}").absolute(), starter=False), eyes)) as services:
        engine = Engine(services)
        if name == "65th job":
            eyes.depth_m = lambda _: threading.Event().wait()
            jobs = [engine.begin("camera", {"image": "room.png"}) for _ in range(services.settings.max_jobs)]
            engine.wait(jobs[-1], 3)
        if name in REFUSED:
            tool, arguments = REFUSED[name]()
        elif name in STOPPED:
            tool, arguments = "run_program", {"program": STOPPED[name]}
        else:
            tool, arguments = "get_2D_object_size", {"image": name, "bbox": [0, 0, 999, 999]}
        process, done = psutil.Process(), threading.Event()
        sizes = [process.memory_info().rss]

        def watch():
            while not done.wait(0.005):
                sizes.append(process.memory_info().rss)

        threading.Thread(target=watch).start()
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        started, worked = time.monotonic(), time.process_time()
        result = engine.call(tool, {"image": "room.png"} | arguments)
        wall_s, cpu_s = time.monotonic() - started, time.process_time() - worked
        done.set()
    codes = ("limit", "bad_input") if name in REFUSED else ("program_error",) if name in STOPPED else (None,)
    passed = result.get("code") in codes and (cpu_s < 1 or name not in REFUSED)
    more_mb = (max(sizes) - sizes[0]) // 10**6
    print(f"{'ok' if passed else 'FAILED':6} {name:27} {wall_s:5.2f} s, {cpu_s:5.2f} s CPU, +{more_mb:3} MB", end="  ")
    print(json.dumps(result["summary"].replace(f"{Path.cwd()}/", "")[:70]))
    return not passed


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(attempt(sys.argv[1]))
    script, names = Path(__file__).resolve(), [*REFUSED, *STOPPED, *OPENED]
    # Each thread's own arena would reserve address space that it never uses.
    environment = os.environ | {"MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_files()
        runs = [subprocess.run([sys.executable, script, name], env=environment, timeout=CAP_S) for name in names]
    print(f"{sum(not run.returncode for run in runs)} of {len(names)} passed")
    sys.exit(any(run.returncode for run in runs))
