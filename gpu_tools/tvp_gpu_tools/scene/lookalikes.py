"""Noticing that two names have been put on one object."""

import numpy as np

from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.scene.detection import overlap
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.scene.typical import typical

SAME_BOX, SAME_MASK = 0.9, 0.7
"""Shared area, over that of the union."""
PART = 0.85
"""The share of a mask that lies in another, for it to be a part of that."""


def check_distinct(look: Look, a: Thing, b: Thing) -> None:
    if a.bbox and a == b:
        return  # A program that loops over all pairs meets each object with itself.
    first, second = look.locate(a).thing, look.locate(b).thing
    if not _are_one(look, first, second, is_detected=not (a.bbox and b.bbox)):
        return
    look.sketch.wireframes.clear()
    look.sketch.outline(first.bbox or [], f"{a.label} or {b.label}?")
    unboxed = " or the ".join(dict.fromkeys(each.label for each in (a, b) if not each.bbox))
    raise UserError(
        "ambiguous",
        f"'{a.label}' and '{b.label}' were both taken to be the same object; point at the "
        f"{unboxed or 'other one'} by giving its own bbox.",
        {"candidates": [{"bbox": look.frame.outward(first.bbox)}]},
    )


def _are_one(look: Look, a: Thing, b: Thing, *, is_detected: bool) -> bool:
    union, smaller = overlap(a.bbox or [], b.bbox or [])
    if not is_detected or not smaller:
        return union > SAME_BOX
    masks = [look.scene.outline(np.array(each.bbox))[0] for each in (a, b)]
    shared = np.count_nonzero(masks[0] & masks[1])
    if union > SAME_BOX or shared > SAME_MASK * np.count_nonzero(masks[0] | masks[1]):
        return True
    # A cushion may lie within a sofa's mask, but one piece of furniture is not a part of another.
    both_stand = min(typical(each.label).on_floor for each in (a, b)) > 0.9
    return bool(both_stand and smaller > PART and shared > PART * min(map(np.count_nonzero, masks)))
