"""Calls on development photos that have been brought to a given size, for timing."""

from PIL import Image, ImageOps

from data import DATA, rows


def saved_copy(path, folder, long_px):
    """The copy's path, and the size in whose pixels the data set names places."""
    with Image.open(path) as photo:
        copy = folder / f"{long_px}-{path.stem}.jpg"
        ImageOps.contain(photo.convert("RGB"), (long_px, long_px)).save(copy, quality=92)
        return {"image": str(copy), "image_size": list(photo.size)}


def two_objects(folder, long_px, count, *, portrait=False):
    """The arguments of `distance` between two boxed objects, in photos spread over the set."""
    calls, pairs = [], {row["image"]: row["objects"] for row in rows("omni3d-dev/measurements.jsonl")}
    for image, objects in pairs.items():
        with Image.open(DATA / "omni3d-dev" / image) as photo:
            if len(objects) == 2 and (photo.height > photo.width) == portrait:
                a, b = ({"label": each["label"], "bbox": each["box"]} for each in objects.values())
                calls.append((DATA / "omni3d-dev" / image, {"a": a, "b": b}))
    return [saved_copy(path, folder, long_px) | places for path, places in calls[:: len(calls) // count][:count]]


def surveyed_spans(folder, long_px, count):
    """The arguments of `distance` in laser-scanned rooms, with their model-written surveys."""
    calls = []
    for row in rows("laser-rooms/spans.jsonl")[::7][:count]:
        a, b = ({"point": name} for name in row["spans"][0]["names"])
        saved = saved_copy(DATA / "laser-rooms" / row["image"], folder, long_px)
        calls.append(saved | {"a": a, "b": b, "known": {"survey": row["survey"]}})
    return calls
