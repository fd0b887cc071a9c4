"""Draws the picture that tells people how to get from 5% to 1%."""

import itertools

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Polygon

from tvp_gpu_tools.contract.advice import GUIDE

INK, ACCENT, SOFA = "#1c1e24", "#0a7d55", np.array([0.36, 0.48, 0.66])
BLOCKS = [(0, 2, 0.85, 0.65, 0.9), (0, 0.2, 0.62, 0, 0.65), (0.2, 1.8, 0.42, 0, 0.65), (1.8, 2, 0.62, 0, 0.65)]
PANELS = [
    ("A photo alone", "5%, maybe 20%", "Scale comes from what\nthings usually measure."),
    ("Lay down a sheet", "about 1%", "A4 or Letter, flat, close by, all in\nview. For small things, a card."),
    ("Or step aside", "about 2%", "Take a second photo a step to\none side, and give one length."),
]


def seen(points):
    x, y, z = np.transpose(points)
    return np.column_stack([x + 0.5 * z, y + 0.4 * z - 0.08 * x])


def face(axes, points, colour, **style):
    axes.add_patch(Polygon(seen(points), facecolor=colour, **{"edgecolor": "none", **style}))


def room(axes):
    face(axes, [(-0.2, 0, -1.1), (2.4, 0, -1.1), (2.4, 0, 1), (-0.2, 0, 1)], "#dcc7a6")
    for left, right, top, front, back in BLOCKS:
        corners = np.array(list(itertools.product((left, right), (0, top), (front, back))))
        for order, light in (([0, 2, 6, 4], 1), ([2, 3, 7, 6], 1.3), ([4, 5, 7, 6], 0.75)):
            face(axes, corners[order], SOFA * light)


def phone(axes, x):
    axes.add_patch(FancyBboxPatch((x, -0.72), 0.2, 0.4, "round,pad=0.04", facecolor=INK, edgecolor="white"))
    axes.plot(*np.transpose([seen([(2, 0, 0)])[0], (x + 0.1, -0.28), (0, 0)]), color=INK, lw=0.7, ls=":")


figure = Figure((7.5, 2.9), dpi=100)
for axes, (title, error, words) in zip(figure.subplots(1, 3), PANELS, strict=True):
    room(axes)
    axes.set(xlim=(-0.8, 3), ylim=(-1.6, 2.3), aspect=1)
    axes.axis("off")
    axes.text(1.1, 1.95, title, ha="center", size=13, weight="bold", color=INK)
    axes.text(1.1, 1.5, error, ha="center", size=15, weight="bold", color=ACCENT)
    axes.text(1.1, -1.4, words, ha="center", size=9.5, color=INK)
alone, sheet, aside = figure.axes
face(sheet, [(0.9, 0, -0.85), (1.4, 0, -0.85), (1.4, 0, -0.3), (0.9, 0, -0.3)], "white", edgecolor=ACCENT, lw=1.5)
for x in (0.1, 1.3):
    phone(aside, x)
aside.annotate("", (1.22, -0.55), (0.38, -0.55), arrowprops={"arrowstyle": "->", "color": ACCENT, "lw": 2})
figure.subplots_adjust(0, 0, 1, 1, 0)
figure.savefig(GUIDE, pil_kwargs={"quality": 88})
