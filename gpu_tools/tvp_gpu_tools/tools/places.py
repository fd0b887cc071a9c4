"""A place is an object or a point. Either is a box, a point being one with no size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arguments import Spot, Thing
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveats
from tvp_gpu_tools.geometry.box import Box
from tvp_gpu_tools.scene.look import Located, Look
from tvp_gpu_tools.scene.lookalikes import check_distinct
from tvp_gpu_tools.tools import bearing
from tvp_gpu_tools.tools.readings import locate_and_draw

Place = Thing | Spot


@dataclass(frozen=True)
class Placed:
    look: Look
    found: Located | Spot
    boxes: Box

    @property
    def mark_px(self) -> list[float] | None:
        return self.look.space.pixel_of(self.found) if isinstance(self.found, Spot) else None

    @property
    def name(self) -> str:
        if isinstance(self.found, Located):
            return f"the {self.found.thing.label}"
        return f"point {self.found.point}" if self.found.point else "the marked point"

    def on_centre(self, offset_m: Floats) -> Caveats:
        if isinstance(self.found, Spot):
            return bearing.on_spot(self.look, self.found)
        return bearing.on_centre(self.look, self.found, offset_m)

    def on_end(self, direction: Floats) -> Caveats:
        if isinstance(self.found, Spot):
            return bearing.on_spot(self.look, self.found)
        return bearing.on_end(self.look, self.found, direction)


def placed(look: Look, places: Sequence[Place]) -> list[Placed]:
    """Each is located and drawn. Two names for one object are refused."""
    things = [place for place in places if isinstance(place, Thing)]
    look.attend(places)
    look.introduce(things)
    for index, thing in enumerate(things):
        for other in things[index + 1 :]:
            check_distinct(look, thing, other)
    return [_placed(look, place) for place in places]


def _placed(look: Look, place: Place) -> Placed:
    if isinstance(place, Thing):
        found = locate_and_draw(look, place)
        return Placed(look, found, found.boxes)
    points = look.point(place)
    look.sketch.dot(look.space.pixel_of(place), "")
    return Placed(look, place, Box(points, np.zeros_like(points), np.zeros(len(points))))
