"""The tree search itself. No test here lets a proof answer in its place."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from worlds import CHECKED, ENDS, Spy, bumps, bumpy

import agency as ag
from agency.engine.action_space import ActionSpace
from agency.engine.graph import Graph
from agency.engine.problem import Problem
from agency.policies.mcts.simulations import searched
from agency.policies.mcts.tree import SearchTree
from agency.studies import advice_map
from agency.studies.action_counts import rules
from agency.studies.experiments import planner_needed


def search(queries):
    return ag.MCTS(queries=queries, prove=False)


def counters(columns, model, **options):
    """One person whose columns start at 0, with an action that raises each."""
    people = pd.DataFrame([[0] * columns])
    actions = [ag.Action(f"raise {column}", add={column: 1}, **options) for column in people]
    return ag.from_table(people, model, actions=actions), people


def problem_of(mdp, people, budget):
    states = mdp.start(people)
    graph = Graph(ActionSpace(mdp), ag.BlackBox(mdp.decision), states.shape[1])
    return Problem(graph, graph.add(states), graph.space.integer_budget(budget), seed=0)


@pytest.mark.parametrize("chance", [1.0, 0.6])
def test_it_keeps_to_its_rows_and_calls(chance):
    mdp, people = bumpy(3, chance=chance)
    for who in people.index:
        spy = Spy(bumps)
        advice = ag.advise(
            replace(mdp, decision=ag.BlackBox(spy)), people.loc[[who]], 6, policy=search(400)
        )
        advice = advice.iloc[0]
        assert advice["queries"] <= 400 and len(spy.seen) <= 50 and not advice["proven"]
        again = CHECKED + 1 + ENDS  # it began with a lone row
        assert chance < 1 or spy.rows - again == advice["queries"]


@pytest.mark.parametrize("chance", [1.0, 0.6])
def test_it_nears_the_optimum_of_a_model_with_no_slope(chance):
    mdp, people = bumpy(60, chance=chance)
    results = ag.compare(mdp, people, {"best": ag.Exact(), "search": search(400)}, [6])
    gains = (results["after"] - results["before"]).groupby(results["policy"]).sum()
    assert gains["search"] >= 0.9 * gains["best"]


def test_it_crosses_a_long_dip():
    mdp, people = bumpy(1, columns=6)
    prize = replace(
        mdp,
        decision=lambda rows: (
            100 * (rows["x0"] - people["x0"][0] >= 8) - (rows - people.iloc[0]).abs().sum(axis=1)
        ),
    )
    results = ag.compare(prize, people, {"greedy": ag.Greedy(), "MCTS": search(300)}, [10])
    assert results["after"].tolist() == [0, 92]


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_it_builds_on_what_it_has_found(scale):
    # One of 125,970 rows is best. Blind trials would not meet it, and a climb does.
    goal = np.array([1, 2, 0, 1, 0, 1, 0, 0, 2, 0, 1, 0])
    mdp, people = counters(12, lambda rows: -scale * (rows - goal).abs().sum(axis=1))
    advice = ag.advise(mdp, people, 8, policy=search(1000))
    assert advice["after"][0] == 0


def test_a_plan_has_no_idle_steps():
    mdp, people = counters(10, lambda rows: rows[0].clip(upper=2) + rows[1].clip(upper=1))
    advice = ag.advise(mdp, people, 12, policy=search(1000))
    assert sorted(advice["plan"][0]) == ["raise 0", "raise 0", "raise 1"]


def test_it_follows_a_chain_of_prerequisites():
    people = pd.DataFrame([[0] * 8])
    actions = [
        ag.Action(f"stage {n}", add={n: 1}, when=lambda rows, n=n: rows.sum(axis=1) == n)
        for n in people
    ]
    mdp = ag.from_table(people, lambda rows: rows[7], actions=actions)
    assert ag.advise(mdp, people, 8, policy=search(300))["after"][0] == 1


def test_with_reach_it_looks_for_the_cheapest_way_and_not_the_highest_score():
    def model(rows):
        return 0.3 * rows[0] + (rows[1] >= 2) * (rows[2] >= 1) * 2.0

    mdp, people = counters(10, model)
    advice = ag.advise(mdp, people, 12, reach=1.9, policy=search(1000))
    assert sorted(advice["plan"][0]) == ["raise 1", "raise 1", "raise 2"]


def test_after_a_failed_try_it_tries_again():
    mdp, people = counters(6, lambda rows: 1.0 * (rows[3] > 0), chance=0.5)
    assert ag.advise(mdp, people, 5, policy=search(200))["after"][0] == 1 - 0.5**5


def test_a_failure_that_is_not_proven_says_so():
    mdp, people = bumpy(2)
    searched = ag.advise(mdp, people, 8, reach=99, policy=ag.MCTS(queries=50))
    assert not searched["reached"].any() and not searched["proven"].any()


@pytest.mark.parametrize("budget", [0, 0.5])
def test_a_budget_that_buys_nothing_changes_nothing(budget):
    mdp, people = bumpy(2)
    advice = ag.advise(mdp, people, budget, policy=search(50))
    assert (advice["after"] == advice["before"]).all()


def test_prove_takes_only_true_or_false():
    with pytest.raises(TypeError, match="True or False"):
        ag.MCTS(prove="no")


def test_the_value_backed_up_to_the_root_is_the_expectation_over_chance():
    # The advice is solved afresh from the scored rows, so only the tree shows a wrong back-up.
    mdp, people = counters(1, lambda rows: rows[0], chance=0.25)
    problem = problem_of(mdp, people, budget=2)
    tree = searched(problem, query_limit=np.array([200]), queries=200)
    assert tree.value[tree.roots] == pytest.approx([2 * 0.25])


@pytest.mark.parametrize(
    ("whole", "scored"), [(False, [[1, 1], [0, 0]]), (np.array([True, False]), [[1, 0], [1, 0]])]
)
def test_under_chance_scarce_rows_go_to_early_steps_unless_a_plan_must_be_seen_whole(whole, scored):
    mdp, people = counters(2, lambda rows: rows[0] + rows[1], chance=0.5)
    problem = problem_of(mdp, people, budget=2)
    tree, actions = SearchTree(problem, queries=3), np.arange(2)
    first = tree.grow(tree.roots.repeat(2), actions).child[:, 0]
    nodes = np.array([first, tree.grow(first, actions).child[:, 0]])
    tree.score(nodes, problem.queries.counts + 2, whole)
    assert np.isfinite(tree.utility[nodes]).tolist() == scored


@pytest.mark.parametrize(
    ("chance", "can_stop", "followed"),
    [(0.6, True, ag.Curves()), (0.6, False, ag.Greedy()), (1.0, False, ag.Greedy())],
)
def test_it_is_never_behind_the_advice_that_it_starts_from(chance, can_stop, followed):
    mdp, people = bumpy(20, columns=5, chance=chance)
    mdp = replace(mdp, can_stop=can_stop)
    simpler = ag.advise(mdp, people, 4, policy=followed)
    searched = ag.advise(mdp, people, 4, policy=search(2 * int(simpler["queries"].max()) + 100))
    assert (searched["after"] >= simpler["after"] - 1e-9).all()


def test_with_sure_steps_it_is_never_behind_the_top_of_any_curve():
    mdp, people = bumpy(20, columns=5)
    tops = [
        ag.advise(replace(mdp, actions=[name], costs={}), people, 4)["after"]
        for name in mdp.actions
    ]
    searched = ag.advise(mdp, people, 4, policy=search(2 * (4 * len(mdp.actions) + 2)))
    assert (searched["after"] >= np.max(tops, axis=0) - 1e-9).all()


def test_one_look_at_the_curves_solves_an_additive_score():
    # Each of 12 columns loses at every step until its prize. Only two prizes are within reach.
    mdp, people = counters(12, lambda rows: ((rows >= 5) * (10 + rows.columns) - rows).sum(axis=1))
    assert ag.advise(mdp, people, 10, policy=search(260))["after"][0] == 21 + 20 - 10


@pytest.mark.parametrize("chance", [1.0, 0.6])
def test_a_persons_search_does_not_depend_on_who_else_is_searched_for(chance):
    mdp, people = bumpy(6, chance=chance)
    mdp = replace(
        mdp,
        allowed=lambda states, action: states.sum(axis=1) % 5 != len(action) + int(action[1]) - 4,
    )
    together = ag.advise(mdp, people, 8, policy=search(150))
    alone = pd.concat(
        ag.advise(mdp, people.loc[[who]], 8, policy=search(150)) for who in people.index
    )
    pd.testing.assert_frame_equal(together, alone)


def test_the_opening_tries_the_runners_up_in_case_the_curves_do_not_add_up():
    """Two of the five best actions do the same job, so the best plan takes the sixth."""
    people, worth = pd.DataFrame([[0] * 20]), 0.8 ** np.arange(20)

    def model(rows):
        return rows.to_numpy() @ worth - worth[4] * rows[3] * rows[4]

    actions = [ag.Action(f"raise {n}", add={n: 1}, tries=1) for n in people]
    mdp = ag.from_table(people, model, actions=actions)
    for seed in range(8):
        advice = ag.advise(mdp, people, 5, policy=search(60), seed=seed)
        assert advice["after"][0] == pytest.approx(worth[[0, 1, 2, 3, 5]].sum())


@pytest.mark.parametrize(
    ("key", "prize", "reach", "after"),
    [
        ({}, {}, None, 30),
        ({"cost": 0.5}, {"cost": 2}, None, 20 + 1),
        ({}, {"chance": 0.5}, None, 15),
        ({"up_to": 8}, {"up_to": 8}, None, 30),
        ({}, {}, 9, 10),
    ],
)
def test_it_finds_an_action_that_four_steps_of_another_unlock(key, prize, reach, after):
    """Twenty other actions each gain a little at once, and the key gains nothing."""
    people = pd.DataFrame([[0] * 22])
    actions = [ag.Action(f"raise {n}", add={n: 1}, tries=1) for n in range(20)]
    actions.append(ag.Action("key", add={20: 1}, **key))
    actions.append(ag.Action("prize", add={21: 1}, when=lambda s: s[20] >= 4, **prize))
    mdp = ag.from_table(people, lambda rows: rows @ ([1] * 20 + [0, 10]), actions=actions)
    for seed in range(3):
        advice = ag.advise(mdp, people, 7, policy=search(400), reach=reach, seed=seed)
        assert advice["after"][0] >= after - 1e-9


def test_with_rows_for_them_it_tries_every_split_between_two_actions():
    """Each person's prize is at a split of their own, and the last action draws the search away."""
    costs, rng = [1] * 9 + [2, 2, 1], np.random.default_rng(0)
    secrets = np.zeros((60, len(costs)), int)
    for secret in secrets:
        one, other = rng.choice(5), rng.integers(5, 11)
        secret[other] = rng.integers(1, 3)
        secret[one] = 5 - costs[other] * secret[other]
    people = pd.DataFrame(-secrets)
    actions = [ag.Action(f"raise {n}", add={n: 1}, cost=costs[n]) for n in people]
    mdp = ag.from_table(people, lambda s: 9.5 * (s == 0).all(axis=1) + s[11] / 7, actions=actions)
    assert (ag.advise(mdp, people, 5, policy=search(800))["after"] == 9.5).all()


def test_what_an_unlocking_leaves_of_the_budget_can_go_to_any_one_action():
    fitted = planner_needed.fit("prerequisites", "logistic regression", 223, 20)
    assert advice_map.measure(fitted, {"search": search(1000)}, 5, 223)["share"].item() > 0.99


def test_it_finds_three_actions_that_pay_only_together():
    mdp, people, _ = rules(20, 3, 10, 5, cases=30, seed=7)
    results = ag.compare(mdp, people, {"best": ag.Exact(), "search": search(1000)}, [5])
    assert ag.summarize(results, against="best")["share"][1] > 0.94


def test_a_search_that_ends_early_still_tries_its_best_plans_neighbours():
    """It roams while it has rows to spare, and could end a step short of what greedy finds."""
    fitted = advice_map.fit("Adult", "logistic regression", 3, 150)
    assert advice_map.measure(fitted, {"search": search(1000)}, 5, 0)["share"].item() > 0.99
