from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from worlds import CHECKED, ENDS, EVERY_POLICY, LOCAL, RandomWorld, Spy, bumps, bumpy

import agency as ag
from agency.studies import toys


def advice_that_equals_plain_recursion(policy, seed):
    world = RandomWorld(seed, chance=seed % 4 > 0, can_stop=seed % 3 > 0)
    advice = ag.advise(world.mdp, world.people, 4.5, policy=policy)
    np.testing.assert_allclose(
        world.sign * advice["after"], [world.best(s, 4.5)[0] for s in range(10)]
    )
    return advice


@pytest.mark.parametrize("policy", [ag.Exact(), ag.MCTS(), None], ids=repr)
@pytest.mark.parametrize("seed", range(12))
def test_planners_equal_plain_recursion(policy, seed):
    assert advice_that_equals_plain_recursion(policy, seed)["proven"].all()


@pytest.mark.parametrize("policy", [ag.MCTS(prove=False), ag.Beam(width=100)], ids=repr)
@pytest.mark.parametrize("seed", range(12))
def test_searches_equal_plain_recursion_with_no_proof_to_help(policy, seed):
    assert not advice_that_equals_plain_recursion(policy, seed)["proven"].any()


@pytest.mark.parametrize("seed", range(6))
def test_the_cheapest_of_equal_plans_wins(seed):
    world = RandomWorld(seed, chance=False)
    advice = ag.advise(world.mdp, world.people, 5)
    assert advice["cost"].tolist() == [-world.best(s, 5)[1] for s in range(10)]
    assert (advice["action"].isna() == (advice["after"] == advice["before"])).all()


@pytest.mark.parametrize("policy", [ag.Exact(), ag.MCTS(), ag.MCTS(prove=False)], ids=repr)
@pytest.mark.parametrize("seed", range(8))
def test_reach_is_likeliest_then_cheapest(policy, seed):
    world = RandomWorld(seed, chance=seed % 2 == 0)
    advice = ag.advise(world.mdp, world.people, 4, reach=3, policy=policy)
    chance, saving = np.array([world.best(s, 4, 3) for s in range(10)]).T
    np.testing.assert_allclose(advice["probability"], chance)
    assert (advice["reached"] == (chance > 0)).all()
    assert seed % 2 == 0 or (advice["cost"] == -saving).all()


@pytest.mark.parametrize("policy", [ag.Exact(), ag.MCTS(), None], ids=repr)
def test_the_walk_ends_at_the_first_cost_that_gets_past(policy):
    people = pd.DataFrame([[0] * 8])
    actions = [ag.Action(f"raise {column}", add={column: 1}) for column in people]
    spy = Spy(lambda rows: rows.sum(axis=1))
    mdp = ag.from_table(people, ag.BlackBox(spy), actions=actions)
    advice = ag.advise(mdp, people, 8, reach=0.5, policy=policy).iloc[0]
    assert advice["proven"] and advice["cost"] == 1
    assert spy.rows - CHECKED - ENDS - 1 == advice["queries"] == 1 + 8  # it began with a lone row


@pytest.mark.parametrize("seed", range(5))
def test_incentives_equal_plain_recursion(seed):
    world = RandomWorld(seed, can_stop=seed % 2 == 0)
    expected = [
        [
            world.sign * world.after(s, a, 3)[0] if a in world.moves(s, 3) else np.nan
            for a in range(3)
        ]
        for s in range(10)
    ]
    np.testing.assert_allclose(ag.incentives(world.mdp, world.people, 3), expected)


@pytest.mark.parametrize(
    "policy", [*EVERY_POLICY, ag.MCTS(queries=1), ag.MCTS(queries=4)], ids=repr
)
def test_no_policy_beats_the_optimum(policy):
    for seed in range(2):
        world = RandomWorld(seed, can_stop=seed == 0)
        advice = ag.advise(world.mdp, world.people, 4, policy=policy)
        shortfall = [world.best(s, 4)[0] for s in range(10)] - world.sign * advice["after"]
        assert (shortfall > -1e-9).all()
        assert (shortfall[advice["proven"]] < 1e-9).all()


def test_greedy_is_equation_2_in_expectation():
    people = pd.DataFrame({"x": [0]})
    actions = [ag.Action("gamble", add={"x": 10}, chance=0.2), ag.Action("sure", add={"x": 3})]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)
    assert ag.Greedy().predicted_changes(mdp, people).iloc[0].tolist() == pytest.approx([2, 3])
    assert ag.advise(mdp, people, 2, policy=ag.Greedy())["plan"][0] == ("sure", "sure")


@pytest.mark.parametrize("policy", [*LOCAL, ag.Lime(replan=False)], ids=repr)
@pytest.mark.parametrize("maximize", [True, False])
def test_local_advice_is_optimal_on_a_linear_model(policy, maximize):
    scales, weights = np.array([1, 1000, 0.01]), np.array([2, -0.003, 100])
    people = pd.DataFrame(
        np.random.default_rng(0).normal(size=(40, 3)) * scales, columns=list("abc")
    )
    actions = [
        ag.Action(f"{name}{sign}", add={name: sign * scale})
        for name, scale in zip("abc", scales, strict=True)
        for sign in (1, -1)
    ]
    mdp = ag.from_table(people, lambda rows: rows @ weights, actions=actions, maximize=maximize)
    advice = ag.advise(mdp, people.head(4), 3, policy=policy)
    np.testing.assert_allclose(advice["after"] - advice["before"], 9 if maximize else -9)


@pytest.mark.parametrize(
    "policy",
    [ag.MCTS(queries=60), ag.MCTS(60, prove=False), ag.Beam(width=2), ag.Random(), *LOCAL],
    ids=repr,
)
def test_advice_does_not_depend_on_the_batch_or_the_cache(policy):
    mdp, people = bumpy(6)
    together = ag.advise(mdp, people, 5, policy=policy)
    warm = replace(mdp, decision=ag.BlackBox(bumps))
    ag.advise(warm, people, 5, policy=ag.Exact())
    apart = [
        ag.advise(warm, people.iloc[rows], 5, policy=policy) for rows in ([5, 1], [0], [4, 2, 3])
    ]
    pd.testing.assert_frame_equal(pd.concat(apart).sort_index(), together, check_index_type=False)


def test_compare_agrees_with_advise_at_every_budget():
    mdp, people = bumpy(4)
    results = ag.compare(mdp, people, {"MCTS": ag.MCTS(queries=60)}, [2, 3, 6])
    assert list(results) == ["policy", "budget", "person", "before", "after", "queries"]
    for budget, rows in results.groupby("budget"):
        alone = ag.advise(mdp, people, budget, policy=ag.MCTS(queries=60))
        np.testing.assert_array_equal(rows[["after", "queries"]], alone[["after", "queries"]])


def test_exact_shares_its_rows():
    mdp, people = bumpy(5)
    spy = Spy(bumps)
    assert ag.advise(replace(mdp, decision=ag.BlackBox(spy)), people, 3, policy=ag.Exact())[
        "queries"
    ].sum() == pytest.approx(spy.rows - CHECKED - ENDS * 4)  # one of the five cannot gain


def test_exact_refuses_what_will_not_fit_before_any_query():
    mdp, people = bumpy(3, columns=12)
    spy = Spy(bumps)
    with pytest.raises(ValueError, match="MCTS"):
        ag.advise(replace(mdp, decision=spy), people, 12, policy=ag.Exact(megabytes=20))
    assert not spy.seen


def test_exact_in_small_groups_gives_the_same_plans():
    mdp, people = bumpy(30)
    whole, split = (
        ag.advise(mdp, people, 4, policy=ag.Exact(megabytes=size)) for size in (400, 0.6)
    )
    pd.testing.assert_frame_equal(whole.drop(columns="queries"), split.drop(columns="queries"))
    assert split["queries"].sum() > whole["queries"].sum()


def test_dqn_learns_to_cross_the_dip_and_to_stop_from_the_final_reward_alone():
    trained = ag.DQN(rounds=15, reward="final").train(toys.line(), 4)[-1]
    advice = ag.compare(toys.line(), toys.LINE_START, {"DQN": trained, "best": ag.Exact()}, [2, 4])
    assert advice["after"].tolist()[:2] == advice["after"].tolist()[2:]
    people = pd.DataFrame({"x": range(5)})
    hill = ag.from_table(
        people, lambda rows: -abs(rows["x"] - 2), actions=[ag.Action("up", add={"x": 1})]
    )
    advice = ag.advise(hill, people, 4, policy=ag.DQN(rounds=10, reward="final"))
    assert advice["cost"].tolist() == [2, 1, 0, 0, 0]
    with pytest.raises(ValueError, match="'step' or 'final'"):
        ag.DQN(reward="last")


def test_dqn_learns_the_optimal_policy_of_figure_2():
    history = ag.DQN(rounds=10).train(toys.grid(), 6)
    policies = {"DQN": history[-1], "exact": ag.Exact()}
    after = ag.compare(toys.grid(), toys.GRID_START, policies, range(1, 7)).pivot(
        index="budget", columns="policy", values="after"
    )
    np.testing.assert_allclose(after["DQN"], after["exact"])
    assert history[-1].queries == len(toys.grid().people)
    with pytest.raises(ValueError, match="budgets up to 6"):
        ag.advise(toys.grid(), toys.GRID_START, 7, policy=history[-1])


def test_dqn_shares_its_training_rows():
    mdp, people = bumpy(4, columns=2)
    spy = Spy(bumps)
    advice = ag.advise(replace(mdp, decision=spy), people, 2, policy=ag.DQN(rounds=1, width=4))
    assert advice["queries"].sum() == len(spy.seen[0])


@pytest.mark.parametrize(
    ("transition", "message"),
    [
        (lambda s, a: [(0.5, s), (0.4, s)], "sum to 1"),
        (lambda s, a: [(0.25, s)] * 4, "outcomes=4"),
        (lambda s, a: s[:, :0], "shape"),
    ],
)
def test_a_faulty_transition_is_named(transition, message):
    world = RandomWorld(0)
    with pytest.raises(ValueError, match=message):
        ag.advise(replace(world.mdp, transition=transition), world.people, 2)


def test_a_proven_plan_has_its_exact_expectation_however_much_it_branches():
    coin_tosses = ag.MDP(
        actions=["toss"],
        start=lambda people: people.to_numpy(float),
        transition=lambda states, _: [(0.5, 2 * states), (0.5, 2 * states + 1)],
        observe=lambda states: pd.DataFrame({"x": states[:, 0]}),
        decision=lambda rows: rows["x"],
        outcomes=2,
        can_stop=False,
    )
    advice = ag.advise(coin_tosses, pd.DataFrame({"x": [0]}), 13, policy=ag.Exact())
    assert advice["proven"][0] and advice["after"][0] == (2**13 - 1) / 2


def test_a_beam_carries_on_with_its_plan_after_a_failed_try():
    people = pd.DataFrame([[0] * 6])
    actions = [ag.Action(f"raise {n}", add={n: 1}, chance=0.5) for n in people]

    def dip(rows):
        return 9.0 * (rows[0] >= 2) - 0.1 * rows[0] - rows.drop(columns=0).sum(axis=1)

    mdp = ag.from_table(people, dip, actions=actions)
    best, beam = (ag.advise(mdp, people, 7, policy=p) for p in (ag.Exact(), ag.Beam(width=2)))
    assert beam["after"][0] == pytest.approx(best["after"][0]) and best["after"][0] > 8


def test_the_default_searches_on_when_its_proof_has_only_found_a_gamble():
    """The sure way is too deep for a walk of so many actions."""
    people = pd.DataFrame([[0] * 20])
    actions = [ag.Action(f"raise {column}", add={column: 1}) for column in people]
    actions.append(ag.Action("gamble", add={0: 10}, chance=0.9, tries=1))
    mdp = ag.from_table(people, lambda rows: rows[0], actions=actions)
    assert ag.advise(mdp, people, 9, reach=7.5)["probability"][0] == 1


@pytest.mark.parametrize(
    ("budget", "message"), [(lambda rows: 2, "docs/recipes.md"), (-1, "at least 0"), ("2", "'2'")]
)
def test_dqn_names_a_mistaken_budget_before_it_trains(budget, message):
    with pytest.raises(ValueError, match=message):
        ag.DQN().train(toys.line(), budget)
