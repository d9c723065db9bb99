"""A what-if curve shows only the steps that a person may take."""

import pandas as pd
import pytest

import agency as ag
from agency import plots

PERSON = pd.DataFrame({"x": [0], "key": 0})


def drawn(*actions, plan=(), **options):
    """The points of the first action's curve, and the rings."""
    mdp = ag.from_table(PERSON, lambda rows: rows["x"], actions=actions, **options)
    ax = plots.what_if(mdp, PERSON, 4, plan=plan)
    [curve] = [line for line in ax.lines if line.get_label().startswith("up")]
    return curve.get_xydata().tolist(), [ring.get_offsets().tolist() for ring in ax.collections]


@pytest.mark.parametrize(
    ("terms", "options", "points"),
    [
        ({"tries": 1}, {}, [[0, 0], [1, 1]]),
        ({"when": lambda s: s["x"] < 3}, {}, [[0, 0], [1, 1], [2, 2], [3, 3]]),
        ({}, {"bounds": {"x": (0, 2)}}, [[0, 0], [1, 1], [2, 2]]),
        ({"chance": 0.5, "tries": 2}, {}, [[0, 0], [1, 0.5], [2, 1]]),
        (  # whoever keeps failing may keep trying
            {"chance": 0.5},
            {"bounds": {"x": (0, 1)}},
            [[0, 0], [1, 0.5], [2, 0.75], [3, 0.875], [4, 0.9375]],
        ),
        (
            {"up_to": 4},
            {"derived": {"is two": lambda s: 1 * (s["x"] == 2)}, "bounds": {"is two": (0, 0)}},
            [[0, 0], [1, 1], [3, 3], [4, 4]],
        ),
    ],
)
def test_a_curve_has_only_allowed_steps(terms, options, points):
    assert drawn(ag.Action("up", add={"x": 1}, **terms), **options)[0] == points


def test_an_action_that_needs_another_first_has_no_curve_and_no_ring():
    locked = ag.Action("up", add={"x": 1}, when=lambda s: s["key"] > 0)
    points, rings = drawn(locked, ag.Action("unlock", set={"key": 1}), plan=["unlock", "up", "up"])
    assert points == [[0, 0]]
    assert rings == [[[1, 0]]]
