"""A large survey is solved by a quicker way, to the same result."""

import numpy as np
import pytest

from rendered import Eyes
from surveys import large_survey
from tvp_gpu_tools.contract.arguments import Known, Spot
from tvp_gpu_tools.scene.scene_cache import SceneCache
from tvp_gpu_tools.solve import solution
from tvp_gpu_tools.solve.unknowns import Guess
from tvp_gpu_tools.tools import comparisons


def solved(room, count, **more):
    look = SceneCache(Eyes(room)).look(room.photo, Known(survey=large_survey(room, count) | more))
    return comparisons.distance(look, Spot(point="p0"), Spot(point="p3")).uncertain["distance_m"]


@pytest.mark.parametrize("more", [{}, {"planes": []}], ids=["alone", "with a depth map"])
def test_it_gives_the_draws_that_nudging_each_unknown_does(room, monkeypatch, more):
    more |= {"lengths": [{"between": ["p0", f"p{end}"], "length_m": {"value": 1, "sigma": 0.5}} for end in (1, 4, 7)]}
    quickly = solved(room, solution.MANY_POINTS, **more)
    monkeypatch.setattr(solution, "MANY_POINTS", np.inf)
    assert quickly == pytest.approx(solved(room, 30, **more), rel=0.002)


def test_the_guesses_that_it_weighs_hardly_grow_with_the_points(room, monkeypatch):
    most, guesses = [], []

    def counted(unknowns, values, *more):
        guesses.append(len(values) if values.ndim == 3 else 0)
        return Guess(unknowns, values, *more)

    monkeypatch.setattr(solution, "Guess", counted)
    for count in (30, 60):
        solved(room, count)
        most.append(max(guesses))
    assert most[0] == most[1] < 30
