"""No plan costs more than the budget, and every plan that fits is found, at any scale."""

from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from worlds import EVERY_POLICY

import agency as ag

ONE = pd.DataFrame({"x": [0]})


def shop(costs, gains):
    actions = [
        ag.Action(str(n), add={"x": int(gain)}, cost=float(cost))
        for n, (cost, gain) in enumerate(zip(costs, gains, strict=True))
    ]
    return ag.from_table(ONE, lambda rows: rows["x"], actions=actions)


@pytest.mark.parametrize("seed", range(40))
def test_the_best_purchase_equals_a_knapsack_in_exact_fractions(seed):
    rng = np.random.default_rng(seed)
    digits, unit = int(rng.integers(1, 13)), Fraction(10) ** int(rng.integers(-20, 20))
    costs = [int(cost) * unit for cost in rng.integers(10**digits, 3 * 10**digits, 3)]
    gains = rng.integers(1, 20, 3)
    bought = sum(rng.choice(costs, 3))
    mdp = shop(costs, gains)
    for budget in (bought, bought - unit):  # just enough, and one unit short
        allocations = [n for n in product(range(10), repeat=3) if np.dot(n, costs) <= budget]
        advice = ag.advise(mdp, ONE, float(budget)).iloc[0]
        assert advice["proven"] and advice["after"] == max(np.dot(n, gains) for n in allocations)
        assert sum(costs[int(name)] for name in advice["plan"]) <= budget
        assert advice["cost"] <= float(budget)


@pytest.mark.parametrize(("cost", "budget"), [(0.1, 0.3), (1 / 3, 1), (0.1, 0.1 + 0.2), (0.7, 2.1)])
def test_three_steps_fit_where_a_reader_would_say_so(cost, budget):
    assert ag.advise(shop([cost], [1]), ONE, budget)["after"][0] == 3


@pytest.mark.parametrize("policy", EVERY_POLICY, ids=repr)
def test_no_policy_buys_what_is_just_or_absurdly_too_dear(policy):
    mdp = shop([1e6, 2e6 + 1, 1e300], [1, 50, 90])
    assert set(ag.advise(mdp, ONE, 2e6, policy=policy)["plan"][0]) <= {"0"}
    assert ag.advise(mdp, ONE, 1e6 - 1, policy=policy)["plan"][0] == ()


def test_the_cheaper_of_two_equal_steps_wins_by_any_margin():
    mdp = shop([1e12 + 1, 1e12], [1, 1])
    for policy in (ag.Greedy(), ag.Exact()):
        assert ag.advise(mdp, ONE, 1.5e12, policy=policy)["plan"][0] == ("1",)


@pytest.mark.parametrize("policy", [None, ag.Exact(megabytes=1), ag.MCTS(queries=25)], ids=repr)
def test_uneven_costs_do_not_multiply_a_small_problem(policy):
    people = pd.DataFrame({"x": [0, 1], "y": [0, 0]})
    moves = product("xy", [1, -1, 2])
    actions = [
        ag.Action(f"{name}{step}", add={name: step}, cost=prime**0.25)
        for (name, step), prime in zip(moves, [2, 3, 5, 7, 11, 13], strict=True)
    ]
    bounds = dict.fromkeys("xy", (0, 4))
    mdp = ag.from_table(people, lambda rows: rows.sum(axis=1), actions=actions, bounds=bounds)
    advice = ag.advise(mdp, people, 100, policy=policy)
    assert advice["proven"].all() and (advice["after"] == 8).all()
    assert advice["cost"][0] == pytest.approx(2 * 5**0.25 + 2 * 13**0.25)


def test_uneven_costs_under_chance_still_get_advice():
    actions = [
        ag.Action(f"{prime}", add={"x": 1 if prime < 7 else -1}, cost=prime**0.25, chance=0.9)
        for prime in (2, 3, 5, 7, 11, 13)
    ]
    mdp = ag.from_table(ONE, lambda rows: rows["x"], actions=actions, bounds={"x": (0, 3)})
    assert ag.advise(mdp, ONE, 50)["after"][0] > 2.9
