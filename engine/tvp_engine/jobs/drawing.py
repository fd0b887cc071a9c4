"""A look's sketch as strokes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from tvp_engine.values.drawing import Stroke
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.geometry.camera import Camera
from tvp_gpu_tools.geometry.shapes import BOX_CORNERS
from tvp_gpu_tools.scene.look import Look
from tvp_gpu_tools.tools.overlay import EDGES

SIDES = ("width_m", "height_m", "depth_m")
REFERENCE = "known"
"""How the reference's caption starts. The view draws it once for the photo, not with each measurement."""


def strokes(look: Look) -> list[Stroke]:
    sketch, found = look.sketch, list[Stroke]()
    for wireframe in sketch.wireframes.values():
        if not wireframe.sizes.startswith(REFERENCE):
            found += _edges(look.space.camera, wireframe.box)
    for span in sketch.spans.values():
        if not span.caption.startswith(REFERENCE):
            seen = look.space.camera.project(span.ends_world)
            ends = [mark or end for mark, end in zip(span.marks_px, seen, strict=True)]
            found.append(Stroke(points=_listed(ends), kind="span"))
    found += [Stroke(points=_listed(each.corners_px), kind="face") for each in sketch.polygons.values()]
    found += [Stroke(points=_listed(each.corners_px), kind="span") for each in sketch.angles.values()]
    return found


def _edges(camera: Camera, box: Box) -> Iterator[Stroke]:
    corners = box.place()
    eye = box.axes @ (camera.position - box.center_m) / box.sides_m
    is_ahead, pixels = camera.in_camera_frame(corners)[:, 2] > 0, camera.project(corners)
    named = set()
    # Each side's figure goes on its lowest edge in the picture, which is the nearest.
    for a, b in sorted(EDGES, key=lambda edge: -pixels[list(edge), 1].sum()):
        if is_ahead[[a, b]].all():
            middle = (BOX_CORNERS[a] + BOX_CORNERS[b]) / 2 - [0, 0.5, 0]
            side = SIDES[int(np.argmax(BOX_CORNERS[a] != BOX_CORNERS[b]))]
            if not (np.sign(middle) * eye > 0.5).any():
                yield Stroke(points=_listed(pixels[[a, b]]), kind="hidden")
            else:
                yield Stroke(points=_listed(pixels[[a, b]]), kind="edge", side=None if side in named else side)
                named.add(side)


def _listed(pixels: ArrayLike) -> list[list[float]]:
    return list(np.nan_to_num(np.asarray(pixels, float)).round(1).tolist())
