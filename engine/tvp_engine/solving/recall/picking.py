"""Which box a name surely means, when no model is there to say.

The thresholds were chosen by looking at OWL-ViT's boxes on half the rooms of the development sets.
"""

from itertools import combinations

import numpy as np

from tvp_engine.questions.declined import Declined
from tvp_engine.questions.form import Mention
from tvp_engine.questions.kinds import kinds
from tvp_gpu_tools.contract.arguments import Thing
from tvp_gpu_tools.contract.arrays import Floats, Mask
from tvp_gpu_tools.networks.adapters.roles import DetectorAdapter
from tvp_gpu_tools.networks.perception import Eyes
from tvp_gpu_tools.scene.detection import Detection, distinct, overlap
from tvp_gpu_tools.scene.space import Space
from tvp_gpu_tools.scene.typical import common_labels, typical

OTHER_LABEL_SHARE = 0.9
"""Another kind with this share of the chosen box's score has to be ruled out by the box's size."""
POSSIBLE_SHARE = 0.4
"""A box may be of a kind that has this share of its best label's score."""
MINOR_AREA = 0.1
"""A box with less than this share of the best match's area is a rival only if the name is its best label."""
SAME_BOX = 0.6
INSIDE = 0.85
CLEAR_LEAD = 0.2
"""By how much of the picture's width one has to be the most left or right."""
OFF_CENTRE = 0.4
ODDEST_SIZE = 2.5
"""In standard deviations from the kind's typical size. A sofa that is taken for an armchair is too wide to be one."""
SETTLED_BY_SIZE = 0.7
"""Of the sure score. A box that the detector splits between kinds scores less for each, and its size then decides."""

SHOWING = ("picture", "painting", "mirror", "tv", "monitor", "window")
"""What is seen within one of these is not where it seems to be."""
LOOK_ALIKES = (
    "dishwasher",
    "headboard",
    "drawer",
    "towel",
    "blanket",
    "toy",
    "fan",
    "heater",
    "wall",
    "stairs",
    "shower",
    "blinds",
)


def pick(eyes: Eyes, space: Space, things: tuple[Mention, ...]) -> list[Detection]:
    """One box for each, all of different objects. Raises `Declined`."""
    labels = tuple(dict.fromkeys([*kinds(), *common_labels(), *LOOK_ALIKES]))
    boxes, scores = space.scene.scored_boxes(labels)
    picked = [
        _the_one(eyes.detector, space, thing, boxes, dict(zip(labels, scores.T, strict=True))) for thing in things
    ]
    for a, b in combinations(picked, 2):
        if overlap(a.box_xyxy, b.box_xyxy)[0] > SAME_BOX / 2:
            message = f"The {things[0].name} and the {things[1].name} were found in much the same place"
            raise Declined("same_object", message, (a, b))
    for thing, found in zip(things, picked, strict=True):
        if _is_odd_size(space, thing.name, found):
            message = f"No {thing.name} was surely found, as the best match is an odd size for one"
            raise Declined("unsure", message, (found,))
    return picked


def _the_one(
    detector: DetectorAdapter, space: Space, thing: Mention, boxes: Floats, scores: dict[str, Floats]
) -> Detection:
    labels = thing.kind.labels
    broader = {name for name, kind in kinds().items() if labels < kind.labels}
    own = np.max([scores[label] for label in labels], axis=0)
    other = np.max([score for label, score in scores.items() if label not in labels | broader], axis=0)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    found: list[Detection] = []
    for each in distinct(boxes, np.where(own >= POSSIBLE_SHARE * other, own, 0), detector.faint_score):
        is_minor = bool(found) and areas[each.index] < MINOR_AREA * areas[found[0].index]
        if each.score >= (1 if is_minor else POSSIBLE_SHARE) * other[_related(each, boxes)[0]].max(initial=0):
            found.append(each)
    if not found:
        raise Declined("not_found", f"No {thing.name} was found")
    unsure = f"No {thing.name} was surely found, as the best match may be something else"
    if found[0].score < detector.sure_score / 2:
        raise Declined("unsure", unsure, tuple(found))
    if thing.place:
        chosen = _by_place(space, thing, found, detector.sure_score)
    else:
        chosen = found[0] if len(found) == 1 else None
    if chosen is None:
        raise Declined("ambiguous", f"Which {thing.name}? The question does not surely pick one", tuple(found))

    same, nested = _related(chosen, boxes)
    others = {label: score[same].max(initial=0) for label, score in scores.items() if label not in labels | broader}
    rivals = [label for label, score in others.items() if score > OTHER_LABEL_SHARE * chosen.score]
    least_score = detector.sure_score * (SETTLED_BY_SIZE if rivals else 1)
    is_impostor = any((scores[name][same] > chosen.score / 2).any() for name in thing.kind.impostors)
    if chosen.score < least_score or is_impostor or not all(_is_odd_size(space, label, chosen) for label in rivals):
        raise Declined("unsure", unsure, (chosen,))
    if (nested & (own > other) & (own > chosen.score / 2)).any():
        raise Declined("unsure", f"The {thing.name} that was found may be a part of one, or several", (chosen,))
    showing = np.max([scores[label] for label in SHOWING if label not in labels], axis=0)
    if (nested & (areas > areas[chosen.index]) & (showing > detector.sure_score / 2)).any():
        raise Declined("unsure", f"The {thing.name} may be in a picture, a mirror or a window", (chosen,))
    return chosen


def _related(found: Detection, boxes: Floats) -> tuple[Mask, Mask]:
    """The proposals that are of the same object, each with labels of its own, and those within it or round it."""
    union, smaller = np.transpose([overlap(found.box_xyxy, box) for box in boxes])
    return union > SAME_BOX, (union <= SAME_BOX) & (smaller > INSIDE)


def _by_place(space: Space, thing: Mention, found: list[Detection], sure_score: float) -> Detection | None:
    """A place implies that there are several, so if only one is plain to see, the detector has missed some."""
    if len(found) < 2 or found[1].score < sure_score:
        return None
    across = np.array([np.mean(each.box_xyxy[::2]) / space.scene.photo.size[0] for each in found])
    from_edge = across if thing.place == "left" else 1 - across
    first, second, *_ = np.argsort(from_edge)
    return found[int(first)] if from_edge[first] < min(OFF_CENTRE, from_edge[second] - CLEAR_LEAD) else None


def _is_odd_size(space: Space, label: str, found: Detection) -> bool:
    """Even when it is fitted as one of that kind."""
    usual, fit = typical(label), space.fit(Thing(label=label, bbox=found.box_xyxy), 1.0, None)
    sigmas = np.sqrt(usual.side_sigmas**2 + usual.overall_sigma**2 + space.scale_sigma**2)
    return bool((np.abs(np.log(fit.box.sides_m / usual.sides_m)) > ODDEST_SIZE * sigmas).any())
