"""Each feature on a photo that is new to it, small and large, through MCP, the command line and the view.

    python benchmarks/avx2.py python benchmarks/features.py [FEATURE ...]

The worker is up. The view's time is that of its own calls, from opening the photo to the figure, with no browser:
`page.py` times that. Each figure is one run.
"""

import sys
import time
from collections import Counter

import anyio
from mcp.client.extension import advertise
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from client import connect, own_worker, timed, timed_command
from data import DATA, rows
from resized import saved_copy, two_objects

SIZES = {"0.3 MP": 640, "48 MP": 8000}
NOT_IN_THE_VIEW = ("view", "inventory")


def span(pixels, **more):
    return {name: {"pixel": pixel, **more} for name, pixel in zip("ab", pixels, strict=True)}


def features():
    """For each, its photo, a tool and the arguments."""
    room, board = rows("laser-rooms/spans.jsonl")[24], rows("boards/spans.jsonl")[3]
    pair, thing = rows("two-photos/spans.jsonl")[1], rows("nyu-boxes/measurements.jsonl")[100]
    sensed, on_table = rows("tabletop/cameras.jsonl")[0], rows("tabletop/objects.jsonl")[0]
    plate = next(row for row in rows("coins/questions.jsonl") if row["id"] == "lemon004T-plate")
    in_room, on_board, indoors = (
        f"{name}/{row['image']}" for name, row in (("laser-rooms", room), ("boards", board), ("nyu-boxes", thing))
    )
    survey, (a, b, c) = {"known": {"survey": room["survey"]}}, ({"point": n} for n in [*room["survey"]["points"]][:3])
    ends, across = span(room["spans"][0]["points"]), span(board["spans"][0]["points"], on="reference")
    corners = [{"pixel": pixel, "on": "reference"} for pixel in board["reference"]["corners"]]
    chair = {"label": thing["objects"]["o"]["label"], "bbox": thing["objects"]["o"]["box"]}
    depth = {"depth_file": str(DATA / "tabletop" / sensed["depth"]), "focal_px": sensed["fx"]}
    others = {"reference": pair["reference"], "other_photos": [f"two-photos/{pair['other_photos'][0]}"]}
    return {
        "survey": (in_room, "distance", {"a": a, "b": b, **survey}),
        "angle": (in_room, "angle", {"a": a, "b": b, "c": c, **survey}),
        "rectangle": (on_board, "distance", across | {"known": {"reference": board["reference"]}}),
        "sheet": (on_board, "distance", across | {"known": {"reference": {"label": "Letter sheet"}}}),
        "area": (on_board, "area", {"outline": corners, "known": {"reference": board["reference"]}}),
        "photos": (f"two-photos/{pair['image']}", "distance", span(pair["spans"][0]["points"]) | {"known": others}),
        "length": (in_room, "distance", ends | {"known": {"reference": room["reference"]}}),
        "coin": (
            f"coins/{plate['image']}",
            "measure",
            {"label": "plate", "known": {"reference": {"label": "coin", "diameter_m": 0.025}}},
        ),
        "sensor": (f"tabletop/{sensed['image']}", "measure", {"label": "box", "bbox": on_table["box"], "known": depth}),
        "will_fit": (indoors, "will_fit", {"item": chair, "space": "76 x 198 cm", "how": "through"}),
        "inventory": (indoors, "inventory", {}),
        "dimensions": (indoors, "view", {"kind": "dimensions", "objects": [chair]}),
        "room_plan": (indoors, "view", {"kind": "room_plan"}),
    }


def unseen(image, arguments, folder, long_px):
    """The call, on copies of its photos."""
    known = arguments.get("known", {})
    if others := [saved_copy(DATA / each, folder, long_px)["image"] for each in known.get("other_photos", ())]:
        arguments = arguments | {"known": known | {"other_photos": others}}
    return saved_copy(DATA / image, folder, long_px) | arguments


async def in_the_view(client, tool, call):
    async def act(action, **arguments):
        return (await timed(client, "view_action", action=action, arguments=arguments))[1]

    start, photo = time.perf_counter(), (await act("show", image=call["image"]))["photo"]
    state = await act("add", photo=photo, tool=tool, arguments=call)
    while (card := state["sheet"]["measurements"][0])["working"]:
        state = await act("sheet", photo=photo)
    assert card["figures"], card
    return time.perf_counter() - start


async def main(folder, environment):
    """Each way in has a data folder of its own, and each call a slightly different size, so nothing is cached."""
    shell, viewer = (environment | {"TVP_HOME": str(folder / name)} for name in ("shell", "view"))
    shows_views = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
    async with connect(environment) as client, connect(viewer, extensions=shows_views) as view:
        await timed(client, "distance", **(warm_up := two_objects(folder, 600, 1)[0]))
        timed_command(shell, "distance", warm_up)
        await in_the_view(view, "distance", warm_up)
        print(f"| Seconds at {'; '.join(SIZES)} | MCP | Command line | View |\n|---|---|---|---|")
        used = Counter()
        for name, (image, tool, arguments) in features().items():
            if sys.argv[1:] and name not in sys.argv:
                continue
            used[image] += 1
            calls = [unseen(image, arguments, folder, long_px + 8 * used[image]) for long_px in SIZES.values()]
            ways = (
                [(await timed(client, tool, **call))[0] for call in calls],
                [timed_command(shell, tool, call) for call in calls],
                [await in_the_view(view, tool, call) for call in calls if tool not in NOT_IN_THE_VIEW],
            )
            cells = ("; ".join(f"{seconds:.2f}" for seconds in way) for way in ways)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with own_worker() as made:
        anyio.run(main, *made)
