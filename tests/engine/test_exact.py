"""The one exact solver, on every mix of features, and its two ways of giving up early."""

import math

import pandas as pd
import pytest
from recursion import Mixed

import agency as ag
from agency.engine.action_space import ActionSpace
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.graph import Graph
from agency.engine.problem import Problem


@pytest.mark.parametrize("seed", range(60))
def test_mixed_features_equal_plain_recursion(seed):
    world = Mixed(seed)
    call = world.mdp(), world.people, world.budget
    advice = ag.advise(*call, reach=world.reach, policy=[None, ag.Exact()][seed % 2])
    assert advice["proven"].all()
    world.check(advice)
    if not world.is_unlimited:
        world.check(ag.advise(*call, reach=world.reach, policy=ag.MCTS(20)))


@pytest.mark.parametrize("policy", [None, ag.Exact()])
@pytest.mark.parametrize("units", [2**31 + 5, 2**40, 10**14])
def test_a_budget_may_buy_more_units_than_a_small_integer_holds(units, policy):
    people = pd.DataFrame({"cents": [0], "grade": [0]})
    actions = [
        ag.Action("save", add={"cents": 1}, cost=1, up_to=min(units, 10**12)),
        ag.Action("study", add={"grade": 1}, cost=units - 70),
    ]
    bounds = {"cents": (0, 100)}
    mdp = ag.from_table(
        people, lambda r: r["cents"] + 50 * r["grade"], actions=actions, bounds=bounds
    )
    advice = ag.advise(mdp, people, units, policy=policy).iloc[0]
    assert advice["proven"] and set(advice["plan"]) == {("save", 70), "study"}


def test_an_amount_may_have_more_units_than_a_small_integer_holds():
    people = pd.DataFrame({"cents": [0]})
    save = ag.Action("save", add={"cents": 1}, cost=2.0**-32, up_to=10**12)
    advice = ag.advise(ag.from_table(people, lambda r: r["cents"], actions=[save]), people, 3)
    assert advice["plan"][0] == (("save", 3 * 2**32),) and advice["cost"][0] == 3


def test_a_budget_of_more_units_than_ticks_can_count_is_refused():
    people = pd.DataFrame({"x": [0]})
    mdp = ag.from_table(people, len, actions=[ag.Action("a", add={"x": 1}, cost=1e-9, up_to=9)])
    with pytest.raises(ValueError, match=r"at most 10\*\*15 of the cheapest unit"):
        ag.advise(mdp, people, 1e7)


def counters(count, **options):
    people = pd.DataFrame([[0] * count])
    actions = [ag.Action(f"raise {name}", add={name: 1}, **options) for name in people]
    return ag.from_table(people, lambda rows: rows.sum(axis=1), actions=actions), people


@pytest.mark.parametrize(("actions", "budget"), [(47, 3), (23, 4), (197, 2)])
def test_a_walk_that_only_just_fits_is_not_given_up(actions, budget):
    advice = ag.advise(*counters(actions), budget).iloc[0]
    assert advice["proven"] and 17_000 < advice["queries"] == math.comb(actions + budget, budget)


@pytest.mark.parametrize(("amounts", "units"), [(2, 197), (4, 23), (6, 12)])
def test_amounts_that_only_just_fit_are_not_given_up(amounts, units):
    advice = ag.advise(*counters(amounts, up_to=units), units).iloc[0]
    assert advice["proven"] and 17_000 < advice["queries"] == math.comb(amounts + units, units)


@pytest.mark.parametrize(("actions", "up_to", "budget"), [(100, None, 5), (8, 50, 50)])
def test_a_walk_that_clearly_cannot_fit_is_hardly_begun(actions, up_to, budget):
    mdp, people = counters(actions, up_to=up_to)
    states = mdp.start(people)
    graph = Graph(ActionSpace(mdp, budget), ag.BlackBox(len), states.shape[1])
    problem = Problem(graph, graph.add(states), graph.space.integer_budget(budget), seed=0)
    walk = ExhaustiveSearch(problem, ProofLimits(queries=20_000, every_amount=bool(up_to)))
    walk.run()
    assert len(walk.nodes) <= 101 and not walk.fits.any() and len(graph) <= 101
