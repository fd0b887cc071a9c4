"""Calls each starter tool once, with no model and no survey, on a photo that the library never saw.

starter_tools.py [TOOL ...]

The calls in starter_tools.jsonl are model-written from the tools' descriptions. `need` is put to `find_tools`.
`by_eye` is that model's guess before the call, so it shows a gross error and is no measure of accuracy.
The pictures go to out/starter-tools.
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from data import DATA, OUT, perception
from tvp_engine.engine import Engine
from tvp_engine.settings import load_settings
from tvp_gpu_tools.photos.photo import open_photo

CALLS = [json.loads(line) for line in Path(__file__).with_suffix(".jsonl").read_text("utf-8").splitlines()]
PICTURES = OUT / "starter-tools"


def tried(engine, call):
    """Whether the search put the tool first, whether it ran, and whether it agrees with the eye."""
    tool, image = call["tool"], DATA / call["image"]
    assert open_photo(image).digest not in engine.services.examples.photos()
    found = [each["name"] for each in engine.call("find_tools", {"query": call["need"]})["answer"]]
    result = engine.call(tool, {"image": str(image), **call["arguments"]})
    print(f"\n{tool} (find_tools gave {', '.join(found) or 'nothing'})\n  {result['summary']}", flush=True)
    if result["status"] != "done":
        return found[:1] == [tool], False, False
    Image.open(result["pictures"][0]).save(PICTURES / f"{tool}.png")
    against = {name: guess for name, guess in call["by_eye"].items() if not agrees(result, name, guess)}
    if against:
        print(f"  By eye, outside that: {against}")
    return found[:1] == [tool], True, not against


def agrees(result, name, guess):
    interval = result.get("intervals", {}).get(name)
    return interval[0] <= guess <= interval[1] if interval else result["answer"][name] == guess


def main(*only):
    PICTURES.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory() as home,
        closing(Engine.open(load_settings(home=home, starter=True, frozen=True), perception())) as engine,
    ):
        assert {call["tool"] for call in CALLS} == set(engine.library.listed())
        outcomes = [tried(engine, call) for call in CALLS if not only or call["tool"] in only]
    first, ran, agreed = map(sum, zip(*outcomes, strict=True))
    print(f"\nOf {len(outcomes)} tools, {ran} ran, {agreed} agree with the eye, and find_tools put {first} first.")


if __name__ == "__main__":
    main(*sys.argv[1:])
