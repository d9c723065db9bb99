"""No answer is proven while the same call knows a better way in."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.engine.handover import handed_on
from agency.engine.problem import STOP, Solution
from agency.policies.base import Policy


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("policy", [None, ag.Exact(megabytes=5)])
@pytest.mark.parametrize("cost", [math.pi / 4, 1 / np.std([1, 2, 4]), math.e / 100])
def test_a_cost_that_is_no_simple_fraction_pays_for_its_own_plan(cost, policy, monotone):
    people = pd.DataFrame({"debt": 1000, "cards": [3, 4, 5]})
    pay = ag.Action("pay", add={"debt": -1}, cost=0.01, up_to=50_000, monotone=monotone)
    close = ag.Action("close", add={"cards": -1}, cost=cost, tries=3, when=lambda s: s["debt"] > 0)
    mdp = ag.from_table(people, lambda r: -r["debt"] - 500 * r["cards"], actions=[pay, close])
    advice = ag.advise(mdp, people, math.inf, reach=-2100, policy=policy)
    assert advice["plan"].tolist() == [("close",) * count for count in (1, 2, 3)]
    assert advice["proven"].all()


def two_amounts(model, up_to, monotone=True):
    people = pd.DataFrame({"a": [0], "b": [0]})
    actions = [ag.Action(name, add={name: 1}, up_to=up_to, monotone=monotone) for name in "ab"]
    return ag.from_table(people, model, actions=actions), people


@pytest.mark.parametrize("policy", [None, ag.Exact()])
@pytest.mark.parametrize("corner", [(1000, 1000), (500, 1000), (249, 500)])
def test_a_dip_at_a_corner_cannot_rule_out_a_way_in_that_was_scored(corner, policy):
    def model(rows):
        scores = (rows["a"] + rows["b"]).mask((rows == list(corner)).all(axis=1), 0)
        costs.extend(rows[scores > 500].sum(axis=1))
        return scores

    costs = []
    try:
        advice = ag.advise(*two_amounts(model, 1000), math.inf, reach=500, policy=policy)
    except ValueError as error:
        assert "monotone=True is not true" in str(error)
    else:
        assert advice["reached"].item() and advice["cost"].item() == min(costs)


def spike(rows):
    """It pays at one point alone, on the ladder, which no sample is likely to hit."""
    return 0.5 + 10 * ((rows["a"] == 12_500) & (rows["b"] == 0))


def test_another_policys_way_in_shows_that_a_declaration_is_false():
    mdp, people = two_amounts(spike, 100_000)
    assert not ag.advise(mdp, people, 100_000, reach=5)["reached"].item()
    with pytest.raises(ValueError, match="a plan that it rules out crosses"):
        ag.compare(mdp, people, {"proof": None, "greedy": ag.Greedy()}, [100_000], reach=5)


def test_a_way_in_that_needs_a_larger_budget_takes_no_proof_away():
    mdp, people = two_amounts(lambda rows: rows["a"], 20)
    table = ag.compare(mdp, people, {"": None, "g": ag.Greedy()}, [3, 9], reach=5, plans=True)
    assert table["proven"].tolist() == [True, True, False, False]
    assert table["reached"].tolist() == [False, True, False, True]


@pytest.mark.parametrize("claimed", [0, 7])
def test_a_planner_that_takes_over_cannot_prove_less_than_was_found(claimed):
    people = pd.DataFrame({"x": [0]})
    actions = [ag.Action("up", add={"x": 1}, up_to=9)]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)

    def taking(units, problem):
        step = problem.space.number(0, np.array(units)) if units else STOP
        return Solution(
            lambda who, state, _: np.where(state == problem.start_states[who], step, STOP), True
        )

    class Forgetful(Policy):
        def plan(self, problem):
            return handed_on(
                problem, taking(6, problem), np.array([True]), partial(taking, claimed)
            )

    advice = ag.advise(mdp, people, 9, reach=5, policy=Forgetful())
    assert advice["plan"][0] == (("up", 6),) and not advice["proven"][0]
