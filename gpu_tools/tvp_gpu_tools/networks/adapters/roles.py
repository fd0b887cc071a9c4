"""What geometry has to know of a detector and of a depth model. No figure of one network holds for another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tvp_gpu_tools.contract.arrays import Arrays, Floats


@dataclass(frozen=True, kw_only=True)
class Adapter:
    hub_id: str
    has_config: Callable[[Any], bool]
    """Whether a folder's parsed `config.json` is this network's."""


@dataclass(frozen=True, kw_only=True)
class DetectorAdapter(Adapter):
    prompt: Callable[[str], str]
    """From a label to the text that is encoded."""
    scores: Callable[[Arrays, Arrays], Floats]
    """From an encoded photo and encoded prompts to each box's score for each, from 0 to 1."""
    uprightness: Callable[[Arrays], Floats]
    """From an encoded photo to a figure for each box: about 1 if the photo is upright, and -1 if it is turned."""
    present_score: float
    """The least score of an object that is there."""
    anchor_score: float
    """The least score of an object whose typical size helps to set the scale."""
    sure_score: float
    """The least score that is sure enough when nobody reviews the box."""
    faint_score: float
    """Too little to measure by unreviewed, but enough to show that there may be another of its kind."""
    share_of_best: float
    """A further object of a kind has at least this share of the best one's score."""
    share_of_rival: float
    """A box counts for a label only with this share of its score for the label that suits it best."""
    ambiguous_share: float
    """A second match with this share of the best one's score is a rival. A weaker one only widens the intervals."""
    unchecked_box_sigma: float
    """Of a size's logarithm: a box that nobody has checked may hold a little more or less than the object."""
    mislabelled_sigma: float
    """Of a typical size's logarithm: the label that it gives a thing is often only nearly right."""


@dataclass(frozen=True, kw_only=True)
class DepthAdapter(Adapter):
    depth_sigma: float
    """Of a depth's logarithm, apart from the scale of the whole map."""
    size_error: Callable[[float], float]
    """From the depth of the far end of its map to how much less sure its scale is than usual, as a deviation."""
    scale_error: Callable[[float], tuple[float, float]]
    """From the logarithm of a focal length over the usual one to that of the factor which the depths then need, and
    its standard deviation."""
