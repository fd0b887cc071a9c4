"""How often a photo's turn, or its being taken from above, is misjudged.

turned.py       the figures, on photos that the direction was not fitted to
turned.py fit   first rewrites the direction in the detector's embeddings that tells upright from turned
"""

import sys

import numpy as np

from data import DATA, perception
from tvp_gpu_tools.networks.adapters import owlvit
from tvp_gpu_tools.photos.photo import open_photo
from tvp_gpu_tools.scene.holding import quarters_to_upright
from tvp_gpu_tools.scene.scene import Scene
from tvp_gpu_tools.scene.typical import common_labels

FITTED_TO = {
    "laser-rooms": np.s_[:],
    "nyu-boxes": np.s_[:],
    "omni3d-dev": np.s_[::3],
    "kitti-boxes": np.s_[::3],
    "tabletop": np.s_[::2],
    "coins": np.s_[6::6],  # From the side.
    "walk-round": np.s_[::4],
    "two-photos": np.s_[1::2],
}
SHRINKAGE = 0.4


def turns(path):
    photo = open_photo(path).trimmed
    return [photo, *map(photo.turned, (1, 2, 3))]


def embedding(eyes, photo):
    """The mean over its boxes, weighed as `quarters_to_upright` weighs them."""
    seen = eyes._see(photo, eyes.detector.hub_id, "encode_for_detection")
    return np.average(seen["embeddings"].astype(float), 0, eyes.scored_boxes(photo, common_labels())[1].max(-1))


def fit(embeddings):
    """Fisher's discriminant and its offset, which put the mean upright photo at 1 and the mean turned one at -1."""
    upright, turned = embeddings[:, 0], np.concatenate(embeddings[:, 1:])
    spread, apart = np.cov(upright.T) + np.cov(turned.T), upright.mean(0) - turned.mean(0)
    direction = np.linalg.solve(spread + SHRINKAGE * np.diag(spread).mean() * np.eye(len(spread)), apart)
    direction *= 2 / (direction @ apart)
    return np.append(direction, 1 - direction @ upright.mean(0))


if __name__ == "__main__":
    eyes = perception()
    if "fit" in sys.argv:
        paths = [path for name, part in FITTED_TO.items() for path in sorted((DATA / name).glob("images/**/*.*"))[part]]
        seen = np.array([[embedding(eyes, each) for each in turns(path)] for path in paths])
        np.savetxt(owlvit.UPRIGHT_FILE, fit(seen), "%.3f", header="By benchmarks/turned.py")
    said = np.array([[quarters_to_upright(eyes, each) for each in turns(path)] for path in DATA.glob("rgbd/rgb/*")])
    print(f"rgbd: {np.sum(said[:, 0] > 0)} of {len(said)} upright photos are refused")
    print(f"rgbd: {np.sum(said[:, 1:] == [3, 2, 1])} of {said[:, 1:].size} turned ones are given the right turn")
    for is_top, view in ((True, "above"), (False, "the side")):
        # Despite its name, apple001S is from above.
        paths = [
            path for path in DATA.glob("coins/images/*") if (path.stem[-1] == "T" or "apple001" in path.stem) == is_top
        ]
        scenes = [Scene(open_photo(path), eyes) for path in paths]
        above, refused = np.sum([(each.is_from_above, each.quarters_to_upright > 0) for each in scenes], 0)
        print(f"coins, {len(paths)} from {view}: {above} are taken to be from above, and {refused} are refused")
