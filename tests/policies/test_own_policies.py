from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from worlds import CHECKED, RandomWorld, Spy, bumps, bumpy

import agency as ag

PEOPLE = pd.DataFrame({"x": [0, 2, 3]}, index=["a", "b", "c"])
ACTIONS = [ag.Action("up", add={"x": 1}, cost=0.1), ag.Action("leap", add={"x": 2}, cost=0.25)]
LADDER = ag.from_table(PEOPLE, lambda rows: rows["x"], actions=ACTIONS, bounds={"x": (0, 3)})


def first_allowed(rows, left, allowed):
    return allowed.idxmax(axis=1)


def true_change(row, next_rows, score):
    return score(next_rows) - score(row)


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_is_worth_what_recursion_says(seed):
    world = RandomWorld(seed, can_stop=seed % 2 == 0)

    def worth(s, left):
        if not (moves := world.moves(s, left)):
            return world.score[s]
        a, p = moves[0], world.success[moves[0], s]
        return np.dot([p, 1 - p], [worth(t, left - world.cost[a]) for t in world.target[a, s]])

    advice = ag.advise(world.mdp, world.people, 4, policy=ag.Rule(first_allowed))
    np.testing.assert_allclose(advice["after"], [worth(s, 4) for s in range(10)])
    assert (advice["queries"] == 0).all() and not advice["proven"].any()


def test_a_rule_sees_the_budget_left_and_what_it_can_afford():
    seen = []

    def choose(rows, left, allowed):
        seen.append((rows["x"].item(), left.item(), allowed.iloc[0].tolist()))
        return ["up"]

    ag.advise(LADDER, PEOPLE.head(1), 0.37, policy=ag.Rule(choose))
    assert seen == [(0, 0.37, [True, True]), (1, 0.27, [True, True]), (2, 0.17, [True, False])]


def test_a_rule_stops_with_none_and_once_past_the_threshold():
    below_two = ag.Rule(
        lambda rows, left, allowed: pd.Series("up", rows.index).where(rows["x"] < 2)
    )
    assert ag.advise(LADDER, PEOPLE, 1, policy=below_two)["after"].tolist() == [2, 2, 3]
    assert ag.advise(LADDER, PEOPLE, 1, policy=below_two, reach=0)["after"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("answer", "budget", "message"),
    [
        (lambda count: ["leap"] * count, 1, "'leap' where it is not allowed"),
        (lambda count: ["leap"] * count, 0.2, "too expensive"),
        (lambda count: ["upp"] * count, 1, "'upp'"),
        (lambda count: [0] * count, 1, "action 0"),
        (lambda count: ["up"] * (count + 1), 1, "for each of 2 rows"),
        (lambda count: "up", 1, "for each of 2 rows"),
        (lambda count: None, 1, "for each of 2 rows"),
    ],
)
def test_a_rules_mistake_is_named(answer, budget, message):
    with pytest.raises(ValueError, match=message):
        ag.advise(LADDER, PEOPLE, budget, policy=ag.Rule(lambda rows, *_: answer(len(rows))))


def test_a_rule_cannot_stop_where_nobody_may():
    idle = ag.Rule(lambda rows, *_: [None] * len(rows))
    with pytest.raises(ValueError, match="can_stop"):
        ag.advise(replace(LADDER, can_stop=False), PEOPLE, 1, policy=idle)


@pytest.mark.parametrize("seed", range(6))
def test_an_explanation_that_is_always_right_is_greedy(seed):
    world = RandomWorld(seed, can_stop=seed % 2 == 0)
    own, greedy = ag.Explainer(true_change), ag.Greedy()
    pd.testing.assert_frame_equal(
        *(ag.advise(world.mdp, world.people, 4, policy=policy) for policy in (own, greedy))
    )
    pd.testing.assert_frame_equal(
        *(policy.predicted_changes(world.mdp, world.people) for policy in (own, greedy))
    )


def test_an_explainer_pays_once_for_each_row_that_it_scores():
    def twice(row, next_rows, score):
        score(pd.concat([row + 100, row + 100, row + 200]))
        return np.zeros(len(next_rows))

    mdp, people = bumpy(3)
    spy = Spy(bumps)
    advice = ag.advise(
        replace(mdp, decision=ag.BlackBox(spy)), people, 2, policy=ag.Explainer(twice)
    )
    assert advice["queries"].tolist() == [2, 2, 2]
    assert spy.rows - CHECKED == 2 * 3 + len(people)  # and their own rows, for `before`


@pytest.mark.parametrize("answer", [1.0, [1.0] * 9, [np.nan, np.nan]])
def test_an_explainers_mistake_is_named(answer):
    with pytest.raises(ValueError, match="predict must return"):
        ag.advise(LADDER, PEOPLE.head(1), 1, policy=ag.Explainer(lambda *_: answer))


@pytest.mark.parametrize("policy", [ag.Rule(first_allowed), ag.Explainer(true_change)])
def test_own_policies_run_in_other_processes(policy):
    mdp, people = bumpy(4)
    pd.testing.assert_frame_equal(
        *(ag.advise(mdp, people, 2, policy=policy, n_jobs=n_jobs) for n_jobs in (1, 2))
    )


def test_a_rule_may_be_a_look_up():
    people = pd.DataFrame({"x": [2, 0, 1]})
    actions = [ag.Action(name, add={"x": step}) for name, step in {"a": 1, "b": 2, "c": 3}.items()]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)
    rule = ag.Rule(lambda rows, *_: pd.Series(["b", "c", "a"]).loc[(rows["x"] + 1) % 3])
    assert ag.advise(mdp, people, 1, policy=rule)["action"].tolist() == ["b", "c", "a"]
