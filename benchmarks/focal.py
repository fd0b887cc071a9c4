"""Focal length on nyu-boxes and crops of it, against the best constant."""

from collections import defaultdict

import numpy as np

from data import nyu_crops, perception
from scoring import relative_error
from tvp_gpu_tools.contract.reading import interval
from tvp_gpu_tools.scene.scene import Scene
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.suitability import Vouched

if __name__ == "__main__":
    eyes, groups = perception(), defaultdict(list)
    for kind, zoom, photo, true_px in nyu_crops():
        space = Space(Scene(photo, eyes), Vouched(True, 0))
        draws = space.camera.focal_px * space.doubt.focal
        for name in (f"{kind} {zoom}x", *["whole and centred"] * (kind != "off-centre")):
            groups[name].append((draws[0], *interval(draws), true_px, max(photo.size)))
    for name, group in sorted(groups.items()):
        found, low, high, true, side = np.transpose(group)
        errors, held = relative_error(found, true), (low <= true) & (true <= high)
        constant = min(np.median(relative_error(share * side, true)) for share in np.arange(0.5, 2, 0.01))
        print(
            f"{name} ({len(group)}): median error {np.median(errors):.1%} (best constant {constant:.1%}), "
            f"intervals hold {held.mean():.0%}, within 7% or held {np.mean(held | (errors < 0.07)):.0%}"
        )
