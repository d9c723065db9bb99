"""Tries, personal odds, no budget and alternatives, each against plain recursion."""

import functools
import itertools
import math
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.advice.alternatives import _ranked

REACH, SIZE = 0.8, 4


class Board:
    """People on a 4 by 4 board of random scores, with two sure moves and three limited ones."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.score, self.odds = rng.random((SIZE, SIZE)), rng.choice([0, 0.3, 0.6, 1], (2, SIZE))
        steps = rng.permutation([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 2)]).tolist()
        self.step = dict(zip("abcde", steps, strict=False))
        self.cost = dict(zip("abcde", rng.choice([1, 1.25, 1.5, 2.75], 5).tolist(), strict=True))
        self.tries = {"c": 1, "d": 2, "e": 1}
        self.people = pd.DataFrame(
            itertools.product(range(2), range(SIZE), range(SIZE)), columns=["kind", "x", "y"]
        ).sample(10, random_state=seed)
        chances = {"c": lambda s: self.odds[s["kind"], s["x"]], "d": 0.4}
        actions = [
            ag.Action(
                name,
                add={"x": x, "y": y},
                cost=self.cost[name],
                chance=chances.get(name, 1),
                tries=self.tries.get(name),
            )
            for name, (x, y) in self.step.items()
        ]
        self.mdp = ag.from_table(
            self.people,
            lambda rows: self.score[rows["x"], rows["y"]],
            actions=actions,
            bounds=dict.fromkeys("xy", (0, SIZE - 1)),
            features=["x", "y"],
        )
        self.best = functools.cache(self._best)

    def _best(self, kind, x, y, left, reach, names="abcde", used=""):
        """The best (value, -expected cost). The value is the score, or the chance of passing."""
        options = [(self.score[x, y] if reach is None else float(self.score[x, y] > reach), 0)]
        for name in names:
            p = {"c": self.odds[kind, x], "d": 0.4}.get(name, 1)
            there, rest = (x + self.step[name][0], y + self.step[name][1]), left - self.cost[name]
            spent = used.count(name) >= self.tries.get(name, math.inf)
            if spent or p == 0 or rest < 0 or not all(0 <= n < SIZE for n in there):
                continue
            now = "".join(sorted(used + name * (name in self.tries)))
            won, lost = (self.best(kind, *at, rest, reach, names, now) for at in (there, (x, y)))
            value, saving = (p * w + (1 - p) * f for w, f in zip(won, lost, strict=True))
            options.append((round(value, 12), saving - self.cost[name]))
        return max(options)

    def truth(self, budget, reach, names="abcde"):
        return np.array([self.best(*row, budget, reach, names) for row in self.people.to_numpy()])


# No best plan on these boards spends so much, so it stands for no budget.
AMPLE = 30


@pytest.mark.parametrize("seed", range(8))
def test_tries_and_personal_odds(seed):
    board = Board(seed)
    advice = ag.advise(board.mdp, board.people, 5)
    np.testing.assert_allclose(advice["after"], board.truth(5, None)[:, 0])
    advice = ag.advise(board.mdp, board.people, 5, reach=REACH)
    np.testing.assert_allclose(advice["probability"], board.truth(5, REACH)[:, 0])


@pytest.mark.parametrize(("tries", "chance"), [(1, 0.4), (2, 0.64), (None, 1 - 0.6**4)])
def test_a_failed_try_counts(tries, chance):
    people = pd.DataFrame({"backed": [False]})
    ask = ag.Action("ask", set={"backed": True}, chance=0.4, tries=tries)
    mdp = ag.from_table(people, lambda rows: 1.0 * rows["backed"], actions=[ask])
    assert ag.advise(mdp, people, 4, reach=0.5)["probability"].item() == pytest.approx(chance)


def test_odds_of_zero_or_none_forbid_and_other_wrong_odds_are_named():
    people = pd.DataFrame({"x": 0, "odds": [0.5, 0, None, 1]})
    action = ag.Action("try", add={"x": 1}, chance=lambda s: s["odds"], missing="forbid")
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=[action], features=["x"])
    np.testing.assert_array_equal(ag.incentives(mdp, people, 1)["try"], [0.5, np.nan, np.nan, 1])
    with pytest.raises(ValueError, match="'try'.*from 0 to 1, not 40"):
        ag.advise(mdp, people.assign(odds=40.0), 1)
    for tries in (0, 1.5, True):
        with pytest.raises(ValueError, match="'try': tries"):
            replace(action, tries=tries)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("policy", [None, ag.Exact()])
def test_no_budget_equals_an_ample_one(seed, policy):
    board = Board(seed)
    advice = ag.advise(board.mdp, board.people, math.inf, reach=REACH, policy=policy)
    assert advice["proven"].all()
    np.testing.assert_allclose(advice["probability"], board.truth(AMPLE, REACH)[:, 0])
    ample = ag.advise(board.mdp, board.people, AMPLE, reach=REACH, policy=ag.Exact())
    pd.testing.assert_frame_equal(advice.drop(columns="queries"), ample.drop(columns="queries"))


def ladder(*actions, columns="x", **options):
    people = pd.DataFrame({name: [0, 5] for name in columns})
    return ag.from_table(people, lambda rows: rows["x"], actions=actions, **options), people


UP = ag.Action("up", add={"x": 1})


def test_no_budget_proves_that_there_is_no_way():
    advice = ag.advise(*ladder(UP, bounds={"x": (0, 9)}), math.inf, reach=9)
    assert advice["proven"].all() and not advice["reached"].any()


def test_with_no_budget_a_crowd_shares_its_calls_to_the_model():
    calls = []

    def model(rows):
        calls.append(len(rows))
        return rows["x"]

    def calls_for(count):
        people = pd.DataFrame({"x": 0, "number": range(count)})
        mdp = ag.from_table(people, model, actions=[UP], bounds={"x": (0, 5)})
        calls.clear()
        ag.advise(mdp, people, math.inf, reach=9)
        return len(calls)

    assert calls_for(400) == calls_for(2)


def test_a_way_in_is_proven_among_endless_states_and_at_any_price():
    dear = ag.Action("dear", add={"x": 1}, cost=1e6, when=lambda s: s["x"] == 5)
    cheap = replace(UP, when=lambda s: s["x"] != 5)
    advice = ag.advise(*ladder(cheap, dear), math.inf, reach=40)
    assert advice["proven"].all() and advice["cost"].tolist() == [1e6 + 40, 1e6 + 35]


@pytest.mark.parametrize("columns", ["xy", "xyzuvw"])
@pytest.mark.parametrize("policy", [None, ag.Exact(megabytes=5)])
def test_endless_states_leave_the_case_undecided(columns, policy):
    actions = [ag.Action(name, add={name: 1}) for name in columns[1:]]
    with pytest.warns(UserWarning, match="1 of the answers undecided.*bounds"):
        advice = ag.advise(*ladder(*actions, columns=columns), math.inf, reach=3, policy=policy)
    assert advice[["reached", "proven"]].to_numpy().tolist() == [[False, False], [True, True]]
    assert advice["queries"].max() <= 20_000


def test_no_budget_is_refused_with_the_reason():
    mdp, people = ladder(UP)
    gamble = ladder(replace(UP, chance=0.5))[0]
    for world, options, reason in [
        (mdp, {}, "needs reach"),
        (replace(mdp, can_stop=False), {"reach": 3}, "may stop"),
        (mdp, {"reach": 3, "policy": ag.MCTS()}, "default policy or Exact"),
        (gamble, {"reach": 3}, "'up' can fail.*tries"),
    ]:
        with pytest.raises(ValueError, match=reason):
            ag.advise(world, people, math.inf, **options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("tries", [None, 1])
def test_an_action_that_can_fail_makes_no_sure_plan_dearer(seed, tries):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.integers(0, 9, (4, 7))).add_prefix("x")
    actions = [ag.Action(f"{n}{step:+}", add={n: step}) for n in people for step in (1, -1)]
    actions.append(ag.Action("gamble", add={"x0": 2}, chance=0.3, cost=2, tries=tries))

    def needle(rows):
        return (rows.to_numpy() * np.arange(3, 10)).dot(np.arange(1, 8) ** 3) % 4999

    mdp = ag.from_table(people, needle, actions=actions)
    default, exact = (ag.advise(mdp, people, 7, reach=4996, policy=p) for p in (None, ag.Exact()))
    sure = exact["probability"] == 1
    assert sure.any() and (default["probability"][sure] == 1).all()
    assert default["cost"][sure].tolist() == exact["cost"][sure].tolist()


def test_policies_are_compared_on_getting_past():
    mdp, people = ladder(UP, ag.Action("leap", add={"x": 2}, cost=3))
    policies = {"greedy": ag.Greedy(), "exact": ag.Exact()}
    results = ag.compare(mdp, people, policies, [4], reach=3)
    assert results["reached"].tolist() == [False, True, True, True]
    summary = ag.summarize(results).set_index("policy")
    assert summary[["reached", "cost"]].to_numpy().tolist() == [[0.5, 0], [1, 2]]


@pytest.mark.parametrize("seed", range(8))
def test_alternatives_are_the_best_over_every_smaller_set_of_actions(seed):
    board, compared = Board(seed), 0
    subsets = ["".join(own) for n in range(6) for own in itertools.combinations("abcde", n)]
    ways = ag.alternatives(board.mdp, board.people, 6, reach=REACH, count=4)
    assert ways["proven"].all()
    for label, person in zip(board.people.index, board.people.to_numpy(), strict=True):
        own, earlier = ways[ways["person"] == label], []
        for rank in range(4):
            free = [names for names in subsets if not any(used <= set(names) for used in earlier)]
            worths = {names: np.round(board.best(*person, 6, REACH, names), 9) for names in free}
            best = max(map(tuple, worths.values()), default=(0, 0))
            if best[0] == 0:
                assert len(own) == rank
                break
            way, compared = own.iloc[rank], compared + 1
            assert way["rank"] == rank + 1 and way["probability"] == pytest.approx(best[0])
            assert not any(used <= set(way["plan"]) for used in earlier)
            tied = [set(names) for names in free if tuple(worths[names]) == best]
            if (least := set.intersection(*tied)) not in tied:
                break  # two ways tie, and what follows depends on which came first
            assert set(way["plan"]) <= least
            earlier.append(least)
    assert compared >= 5


def test_alternatives_for_people_past_or_locked_out_and_with_no_budget():
    leap = ag.Action("leap", add={"x": 2}, cost=3)
    mdp, _ = ladder(UP, leap, bounds={"x": (0, 9)})
    people = pd.DataFrame({"x": [2, 5]}, index=["short", "past"])
    ways = ag.alternatives(mdp, people, math.inf, reach=3)
    assert ways[["person", "rank", "plan", "cost"]].to_numpy().tolist() == [
        ["short", 1, ("up", "up"), 2],
        ["short", 2, ("leap",), 3],
        ["past", 1, (), 0],
    ]
    after = ag.apply(mdp, people.loc[ways["person"]], ways["plan"])
    assert after["x"].tolist() == ways["after"].tolist() == [4, 4, 5]
    assert after.index.tolist() == ways["person"].tolist()
    for nobody in (people, people.head(0)):
        none = ag.alternatives(mdp, nobody, 2, reach=99)
        assert none.empty and list(none) == list(ways)
        assert list(ag.apply(mdp, people.loc[none["person"]], none["plan"])) == ["x"]


def test_plans_that_may_belong_to_other_people_are_refused():
    mdp, people = ladder(UP)
    plans = ag.advise(mdp, people, 9, reach=6)["plan"]
    assert ag.apply(mdp, people, plans[::-1]).equals(ag.apply(mdp, people, plans))
    for wrong in (plans.head(1), ["up", "up"], [None, ()]):
        with pytest.raises(ValueError, match="a list of actions for each of the 2 rows"):
            ag.apply(mdp, people, wrong)


@pytest.mark.parametrize("budget", [2, math.inf])
@pytest.mark.parametrize("chance", [1e-9, 1e-17, 1e-150])
def test_a_tiny_chance_keeps_its_digits_and_its_rank(chance, budget):
    rare = replace(UP, chance=chance, tries=2)
    mdp, people = ladder(replace(rare, name="rarer", chance=chance / 2), rare, bounds={"x": (0, 2)})
    best = ag.advise(mdp, people.head(1), 2, reach=1.5).iloc[0]
    assert best["proven"] and best["plan"] == ("up", "up")
    assert best["probability"] == pytest.approx(chance**2, rel=1e-12, abs=0)
    alone = ag.advise(ladder(rare)[0], people.head(1), budget, reach=1.5).iloc[0]
    assert alone["probability"] == pytest.approx(chance**2, rel=1e-12, abs=0)


@pytest.mark.parametrize("budget", [3, math.inf])
@pytest.mark.parametrize("policy", [None, ag.Exact()])
def test_a_way_too_rare_for_floats_is_still_a_way(budget, policy):
    mdp, people = ladder(replace(UP, chance=1e-200, tries=3))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        way, none = (
            ag.advise(mdp, people.head(1), budget, reach=reach, policy=policy).iloc[0]
            for reach in (2.5, 3)
        )
    assert way["reached"] and way["plan"] == ("up",) * 3 and not way["proven"]
    assert none["proven"] and not none["reached"]


def test_two_ways_with_one_plan_show_what_each_falls_back_on():
    ask = ag.Action("ask", add={"x": 1}, chance=0.5, tries=1)
    mdp, people = ladder(ask, replace(UP, name="borrow", cost=3), replace(UP, name="sell", cost=4))
    ways = ag.alternatives(mdp, people.head(1), 5, reach=0.5, count=9)
    assert ways[["plan", "fallback", "cost", "expected cost"]].to_numpy().tolist() == [
        [("ask",), ("borrow",), 1, 2.5],
        [("borrow",), (), 3, 3],
        [("ask",), ("sell",), 1, 3],
        [("sell",), (), 4, 4],
        [("ask",), (), 1, 1],
    ]


def test_a_way_that_adds_to_an_earlier_one_is_no_alternative():
    def way(cost, *uses):
        return {"reached": True, "probability": 1, "expected cost": cost, "uses": frozenset(uses)}

    # Without b, the best way has all of the first way's actions, and more.
    found = {
        frozenset(): way(1, "a"),
        frozenset("b"): way(2, "a", "c"),
        frozenset("a"): way(3, "d"),
    }
    assert _ranked(found, 2) == ([found[frozenset()]], [frozenset("ab")])
    found[frozenset("ab")] = way(4, "e")
    assert _ranked(found, 2) == ([found[frozenset()], found[frozenset("a")]], [])


def test_a_percentage_is_no_threshold_for_a_probability():
    from sklearn.linear_model import LogisticRegression, RidgeClassifier

    people, actions = pd.DataFrame({"x": [0, 1]}), [ag.Action("up", add={"x": 1})]
    chance, margin = (
        ag.from_table(people, model.fit(people, [0, 1]), target=1, actions=actions)
        for model in (LogisticRegression(), RidgeClassifier())
    )
    with pytest.raises(ValueError, match="probability from 0 to 1, so reach cannot be 70"):
        ag.advise(chance, people, 1, reach=70)
    assert ag.advise(margin, people, 200, reach=70)["reached"].all()
