"""Choosing the advice for an answer, from which of the photo's doubts its draws follow."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from tvp_gpu_tools.contract.advice import Advice, Kind
from tvp_gpu_tools.contract.arrays import Floats
from tvp_gpu_tools.contract.caveats import Caveat
from tvp_gpu_tools.scene.look import Look

LEAST_SHARE = 0.2
"""Of the draws' variance, for a cause to be worth removing."""


def cheapest(look: Look, draws: ArrayLike, caveats: Iterable[Caveat], *, is_asked: bool = False) -> Advice:
    """`draws` are the first of the look's, without the best estimate. `is_asked` says that a model has seen it."""
    for caveat in sorted(caveats, key=lambda each: each.kind != "cut"):
        if caveat.kind in ("cut", "assumed"):
            return Advice("whole" if caveat.kind == "cut" else "other_side", caveat.label, caveat.side)
    if look.space.gauged:
        return Advice("nearer_gauge")
    more: Kind = "sheet" if look.space.others and look.space.others.views else "nearer_length"
    values = np.asarray(draws, float)
    by_scale, by_lens = (_share(values, each) for each in (look.scale, look.space.doubt.focal))
    if by_lens > max(by_scale, LEAST_SHARE) and not look.scene.photo.exif_focal_px:
        return Advice("original")
    if by_scale > LEAST_SHARE and not look.scene.sensor:
        return Advice(more if look.reference else "length")
    if not (is_asked or look.space.surveyed or look.scene.sensor):
        return Advice("survey")
    return Advice(more if look.reference else "closer")


def _share(values: Floats, cause: Floats) -> float:
    logs = np.log(cause[1 : 1 + len(values)])
    return float(np.corrcoef(values, logs)[0, 1] ** 2) if np.ptp(values) and np.ptp(logs) else 0.0
