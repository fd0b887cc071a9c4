"""Convex stand-ins for objects, inside the unit box: x and z from -0.5 to 0.5, y from 0 to 1, the front at -z."""

from dataclasses import dataclass

import numpy as np

from tvp_gpu_tools.contract.arrays import Floats

SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
CIRCLE = 0.5 * np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 16, endpoint=False)), np.sin(turn)])


@dataclass(frozen=True)
class Shape:
    vertices: Floats
    variation: Floats
    """How the vertices move for one standard deviation of variety within the kind."""
    looseness: float
    """How far a real outline strays from this one, as a share of the object's size."""
    same_as_width: int | None
    """For something round, which other side equals its width."""

    @property
    def widest(self) -> tuple[float, float]:
        """The lowest and the highest level at which it has its full width."""
        levels = self.vertices[np.abs(self.vertices[:, 0]) > 0.499, 1]
        return float(levels.min()), float(levels.max())


def _ring(outline: Floats, height: float | Floats) -> Floats:
    return np.column_stack([outline[:, 0], np.broadcast_to(height, len(outline)), outline[:, 1]])


def _between(usual: list[Floats], unusual: list[Floats], looseness: float, same_as_width: int | None = None) -> Shape:
    return Shape(np.concatenate(usual), np.concatenate(unusual) - np.concatenate(usual), looseness, same_as_width)


def _seat(front: float) -> list[Floats]:
    return [_ring(SQUARE, 0), _ring(SQUARE[:2], front), _ring(SQUARE * [1, 0.15] + [0, 0.425], 1)]


def _car(roof: float) -> list[Floats]:
    return [_ring(SQUARE * [1, 0.7], 0), _ring(SQUARE, 0.2), _ring(SQUARE * 0.95, 0.55), _ring(SQUARE * [0.7, roof], 1)]


def _barrel(outline: Floats, foot: float, head: float) -> list[Floats]:
    return [_ring(outline * foot, 0), _ring(outline, 0.3), _ring(outline, 0.7), _ring(outline * head, 1)]


def _dish(foot: float) -> list[Floats]:
    return [_ring(CIRCLE * foot, 0), _ring(CIRCLE, 1)]


BOX_CORNERS = np.concatenate([_ring(SQUARE, 0), _ring(SQUARE, 1)])
DRUM = [_ring(CIRCLE, 0), _ring(CIRCLE, 1)]
DISC = [np.column_stack([np.add(CIRCLE, (0, 0.5)), np.full(len(CIRCLE), z)]) for z in (-0.5, 0.5)]
SHAPES = {
    "box": _between([BOX_CORNERS], [BOX_CORNERS], 0.055),
    "cylinder": _between(DRUM, DRUM, 0.055, same_as_width=2),
    "disc": _between(DISC, DISC, 0.055, same_as_width=1),
    "seat": _between(_seat(0.6), _seat(0.72), 0.075),
    "car": _between(_car(0.45), _car(0.55), 0.055),
    "round": _between(_barrel(CIRCLE[::2], 0.7, 0.7), _barrel(CIRCLE[::2], 0.85, 0.85), 0.09, same_as_width=2),
    "dish": _between(_dish(0.55), _dish(0.7), 0.055, same_as_width=2),
    "soft": _between(_barrel(SQUARE, 0.75, 0.65), _barrel(SQUARE, 0.9, 0.85), 0.09),
}
