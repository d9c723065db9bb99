"""Exact's table for equal, sure steps gives just what its general walk does, ties and all."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from worlds import CHECKED, ENDS, RandomWorld, Spy

import agency as ag

BUDGETS = [0, 1, 2, 5]


def with_and_without_the_table(mdp, people):
    """An action of another cost, which nobody can afford, leaves the problem to the walk."""
    uneven = replace(mdp, actions=[*mdp.actions, "too dear"], costs={"too dear": 99})
    return [ag.compare(own, people, {"": ag.Exact()}, BUDGETS, plans=True) for own in (mdp, uneven)]


def crowd(seed, **options):
    """People of four ages who share starts. The score is coarse, so that many plans tie."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.integers(0, 4, (30, 3)), columns=["age", "x", "y"])
    scores = rng.integers(0, 6, (4, 6, 6))
    actions = [
        ag.Action(f"{name}{step:+}", add={name: step}, tries=[None, 2][rng.integers(2)], **options)
        for name in "xy"
        for step in (1, -1)
    ]
    mdp = ag.from_table(
        people,
        lambda rows: scores[rows["age"], rows["x"], rows["y"]],
        actions=actions,
        bounds=dict.fromkeys("xy", (0, 5)),
        maximize=bool(seed % 2),
    )
    return mdp, people


@pytest.mark.parametrize("seed", range(8))
def test_on_a_random_graph(seed):
    world = RandomWorld(seed, chance=False)
    mdp = replace(world.mdp, costs={})
    pd.testing.assert_frame_equal(*with_and_without_the_table(mdp, world.people))


@pytest.mark.parametrize("seed", range(8))
def test_where_people_share_transitions(seed):
    pd.testing.assert_frame_equal(*with_and_without_the_table(*crowd(seed)))


@pytest.mark.parametrize("rule", ["when", "allowed", "end"])
def test_a_rule_that_reads_who_a_person_is_stops_the_sharing(rule):
    mdp, people = crowd(0, when=(lambda s: s["age"] > 1) if rule == "when" else None)
    within_bounds = mdp.allowed
    if rule == "allowed":
        mdp = replace(mdp, allowed=lambda s, action: within_bounds(s, action) & (s[:, 0] > 1))
    if rule == "end":
        mdp = replace(mdp, end=lambda states: states[:, 0] > 1)
    pd.testing.assert_frame_equal(*with_and_without_the_table(mdp, people))


def test_all_budgets_take_one_call_to_the_model_and_no_row_that_is_out_of_reach():
    people = pd.DataFrame({"age": [20, 30, 30], "x": [0, 0, 100]})
    spy = Spy(lambda rows: rows["x"])
    mdp = ag.from_table(people, ag.BlackBox(spy), actions=[ag.Action("up", add={"x": 1})])
    ag.compare(mdp, people, {"": ag.Exact()}, BUDGETS)
    assert list(map(len, spy.seen)) == [3 * 6, CHECKED - 1, 1, 3 * ENDS]
