"""Branch and bound over amounts that are declared monotone."""

import functools
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from recursion import COLUMNS, SIDE, Mixed
from sklearn.ensemble import HistGradientBoostingClassifier
from worlds import Spy

import agency as ag
from agency.advice.pipeline import result_tables
from agency.engine.exact.monotone import monotone_amounts

BETTER = {"a": 1, "b": 1, "c": -1}  # the way in which each column helps


class Rising(Mixed):
    """Amounts only move columns the way that helps. Ordinary actions may do anything."""

    def __init__(self, seed):
        self.has_holes, self.has_chance = seed % 4 == 1, seed % 10 == 0
        super().__init__(seed, [None, 1, 2][seed % 3], derived=seed % 4 < 2)
        steps = self.rng.random((SIDE,) * 3) < 0.2
        self.scores = self.sign * steps.cumsum(0).cumsum(1).cumsum(2)[:, :, ::-1]
        # Near the best that anyone can do, where the order of steps tells most.
        utilities = sorted({self.sign * self.score(row) for row in self.reachable_rows()})
        self.reach = self.sign * (self.rng.choice(utilities[-3:]) - 0.1)
        self.budget = self.budget if self.is_unlimited else self.budget + 1.5

    def drawn(self, name):
        rng, action = self.rng, super().drawn(name)
        if name[-1] in "01":
            first, second = rng.permutation(COLUMNS)[:2].tolist()
            add = {first: BETTER[first]} | ({second: BETTER[second]} if rng.random() < 0.3 else {})
            when = functools.partial(lambda s: s[first] != 2) if rng.random() < 0.3 else None
            terms = {"cost": rng.integers(1, 5) / 10, "up_to": int(rng.integers(2, 7))}
            return ag.Action(name, add=add, when=when, monotone=True, **terms)
        if rng.random() < 0.5:  # so that about half of the problems leave some amount free to move
            action = replace(action, add={n: BETTER[n] for n in action.add}, set={}, when=None)
        elif rng.random() < 0.6:  # one that an amount unlocks, or makes room for
            first, second = rng.permutation(COLUMNS)[:2].tolist()
            add = {first: BETTER[first] * 2} | ({second: -BETTER[second]} if action.when else {})
            unlocked = functools.partial(lambda s: BETTER[second] * (s[second] - 2.5) > 0)
            action = replace(action, add=add, set={}, when=None if action.when else unlocked)
        return action if self.has_chance else replace(action, chance=1)

    def derived(self, row):
        """Its bound either cuts holes among the amounts, or stops them at a curve."""
        return super().derived(row) if self.has_holes else self.has_derived * row[0] * row[1] // 4

    def weight(self):
        return 0 if self.has_holes else self.sign / 4

    def model(self, rows):
        return self.scores[tuple(rows[COLUMNS].to_numpy().T)] + rows.get("d", 0) * self.weight()

    def score(self, row):
        return self.scores[row] + self.derived(row) * self.weight()

    def reachable_rows(self):
        """With any budget. A failed try only uses up what could have been left unused."""
        seen, todo = set(), [(row, (), math.inf) for row, _, _ in self.starts()]
        limited = {a.name for a in self.actions if a.up_to or a.tries}
        while todo:
            row, tried, left = todo.pop()
            tried = (*(n for n in tried if n in limited), *sorted({*tried} - limited))
            if (node := (row, tried, left)) not in seen:
                seen.add(node)
                todo += [won for _, _, won, _ in self.steps(node).values()]
        return {row for row, _, _ in seen}


@pytest.mark.parametrize("seed", range(120))
def test_proofs_equal_plain_recursion_and_only_valid_rows_are_asked(seed):
    world = Rising(seed)
    spy = Spy(world.model)
    mdp = replace(world.mdp(), decision=spy)
    policy = [None, ag.Exact()][seed % 2]
    advice = ag.advise(mdp, world.people, world.budget, reach=world.reach, policy=policy)
    assert advice["proven"].all()
    world.check(advice)
    assert (
        set(map(tuple, pd.concat(spy.seen)[COLUMNS].to_numpy().tolist())) <= world.reachable_rows()
    )


def test_those_problems_often_use_the_bound_and_often_may_not():
    used = [bool(monotone_amounts(Rising(seed).mdp(), reach=0)) for seed in range(120)]
    assert 40 < sum(used) < 100


class Trying(Rising):
    """Two monotone amounts, beside tries whose odds may depend on where the person stands."""

    def drawn(self, name):
        rng = self.rng
        if name[-1] == "0" or (name[-1] == "2" and rng.random() < 0.5):
            terms = {"cost": rng.integers(1, 5) / 10, "up_to": int(rng.integers(2, 7))}
            return ag.Action(name, add={"ab"[name[-1] == "2"]: 1}, monotone=True, **terms)
        add = [{"a": 2}, {"c": -2}, {"c": 1}, {"b": 1, "c": -1}][rng.integers(4)]
        chance = [0.25, 0.5, lambda s: (1 + s["c"]) / 8, 1][rng.integers(3 + (name[-1] != "1"))]
        tries = [1, 2, None][rng.integers(2 if self.is_unlimited else 3)]
        return ag.Action(name, add=add, chance=chance, tries=tries, cost=rng.choice([0.3, 0.5, 1]))


@pytest.mark.parametrize("seed", range(80))
def test_proofs_beside_a_try_equal_plain_recursion_in_chance_and_in_cost(seed):
    world = Trying(seed)
    mdp, policy = world.mdp(), [None, ag.Exact()][seed % 5 == 0]
    [advice] = result_tables(mdp, world.people, [policy], [world.budget], world.reach, 0, 1)
    assert advice["proven"].all()
    world.check(advice)
    best = np.array([world.best(node) for node in world.starts()], float)
    np.testing.assert_allclose(advice[["probability", "expected cost"]], best * [1, -1], atol=1e-9)


def test_most_of_those_problems_use_the_bound():
    assert sum(bool(monotone_amounts(Trying(seed).mdp(), reach=0)) for seed in range(80)) > 45


@pytest.mark.parametrize("budget", [math.inf, 12, 9])
@pytest.mark.parametrize("policy", [None, ag.Exact()])
def test_a_try_comes_first_and_a_million_units_only_if_it_fails(budget, policy):
    """Paying costs 10. A dispute costs 1, and makes that needless 9 times in 10."""
    people = pd.DataFrame({"x": [0, 0, 10**7, -(10**7)], "error": [1, 0, 1, 0]})

    def odds(s):
        return pd.Series(0.9, s.index) * s["error"]

    dispute = ag.Action("dispute", add={"x": 10**6}, chance=odds, tries=1)
    mdp = ag.from_table(people, lambda s: s["x"], actions=[amount("x", cost=1e-5), dispute])
    plans = ag.audit(mdp, people, math.inf, reach=10**6 - 1).plans if budget == math.inf else None
    [advice] = result_tables(mdp, people, [policy], [budget], 10**6 - 1, 0, 1)
    assert advice["proven"].all() and advice["queries"].max() < 500
    chances, costs = (
        ([0.9, 0, 1, 0], [1, 0, 0, 0]) if budget == 9 else ([1, 1, 1, 0], [2, 10, 0, 0])
    )
    np.testing.assert_allclose(advice[["probability", "expected cost"]].T, [chances, costs])
    assert plans is None or plans["expected cost"].tolist() == pytest.approx(costs)


def test_a_try_with_no_end_is_still_refused():
    people, ask = pd.DataFrame({"x": [0], "y": 0}), ag.Action("ask", set={"y": 5}, chance=0.5)
    mdp = ag.from_table(people, lambda s: s["x"] + s["y"], actions=[amount("x"), ask])
    with pytest.raises(ValueError, match="'ask' can fail and be tried again without end"):
        ag.advise(mdp, people, math.inf, reach=9)


@pytest.mark.parametrize(
    ("other", "bounds", "cause"),
    [
        ({"add": {"y": 1}, "when": lambda s: s["x"] > 3}, {}, "'other' reads 'x'"),
        ({"set": {"x": 5}}, {}, "'other' changes 'x' too"),
        ({"add": {"x": -1}}, {"x": (0, None)}, "'other' moves 'x' the other way.*a bound"),
        ({"add": {"y": 1}}, {"sum": (0, None)}, "'other' also moves .* with a bound, 'sum'"),
    ],
)
@pytest.mark.filterwarnings("ignore:The search with no budget")
def test_an_audit_names_what_keeps_the_declaration_from_use(other, bounds, cause):
    people = pd.DataFrame({"x": [0], "y": 0})
    actions = [amount("x"), ag.Action("other", tries=1, **other)]
    options = {"bounds": bounds, "derived": {"sum": lambda s: s["x"] + s["y"]}}
    mdp = ag.from_table(people, lambda s: s["sum"], actions=actions, **options)
    undecided, settled = (ag.audit(mdp, people, math.inf, reach=r).findings for r in (10**7, 2))
    assert re.search(f"'x' monotone did not help.*{cause}", " ".join(undecided))
    assert "did not help" not in " ".join(settled)


def amount(name, up_to=10**6, **options):
    return ag.Action(name, **{"add": {name: 1}, "up_to": up_to, "monotone": True} | options)


@pytest.mark.parametrize("budget", [math.inf, 2500])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("policy", [None, ag.Exact()])
def test_a_few_rows_settle_a_million_million_amounts(budget, sign, policy):
    """The way in needs x past 700,000 and y past 123,456, or the course in place of x."""
    people = pd.DataFrame({"x": [0, 699_990, -(10**6), 0], "y": [0, 0, 0, -(10**6)], "course": 0})

    def model(rows):
        return sign * (((rows["x"] > 700_000) | (rows["course"] > 0)) * 1 + (rows["y"] > 123_456))

    course = ag.Action("course", set={"course": 1}, cost=3000)
    actions = [amount("x", cost=0.001), amount("y", cost=0.01), course]
    mdp = ag.from_table(people, model, actions=actions, maximize=sign > 0)
    advice = ag.advise(mdp, people, budget, reach=sign, policy=policy)
    by_course = ("course", ("y", 123_457)) if budget == math.inf else ()
    ways = [(("x", 700_001), ("y", 123_457)), (("x", 11), ("y", 123_457)), by_course, ()]
    assert advice["plan"].tolist() == ways
    assert advice["proven"].all()
    assert advice["queries"].max() < 1000  # most of them test the declaration


@pytest.mark.parametrize(
    ("other", "bounds", "plan"),
    [
        ({"add": {"x": lambda s: s["x"]}}, {}, (("x", 8), "other")),
        ({"add": {"y": 9}, "when": lambda s: s["x"] >= 7}, {}, (("x", 7), "other")),
        ({"add": {"x": -5, "y": 13}}, {"x": (0, None)}, (("x", 8), "other")),
        ({"set": {"y": lambda s: s["half"] * 4}}, {}, (("x", 6), "other")),
    ],
)
def test_a_way_in_that_needs_the_amount_first_is_no_lock_out(other, bounds, plan):
    people = pd.DataFrame({"x": [0], "y": 0})
    mdp = ag.from_table(
        people,
        lambda rows: rows["x"] + rows["y"],
        actions=[amount("x", 10), ag.Action("other", tries=1, **other)],
        bounds=bounds,
        derived={"half": lambda s: s["x"] // 2},
    )
    advice = ag.advise(mdp, people, math.inf, reach=15)
    assert (advice["plan"][0], advice["proven"][0]) == (plan, True)


def test_a_function_that_is_first_run_on_the_way_may_spoil_the_bound():
    people = pd.DataFrame({"x": [0], "y": 0, "open": 0})

    def match(s):
        return s["x"] if len(s) else 0

    actions = [
        amount("x", 10),
        ag.Action("open", add={"open": 1}, tries=2),  # from_table tries only one step ahead
        ag.Action("match", add={"y": match}, when=lambda s: s["open"] == 2, tries=1),
    ]
    mdp = ag.from_table(people.head(1), lambda rows: rows["x"] + rows["y"], actions=actions)
    assert ag.advise(mdp, people, math.inf, reach=15)["cost"][0] == 8 + 2 + 1


def test_amounts_that_draw_on_one_pot_are_never_asked_beyond_it():
    people = pd.DataFrame({"x": 0, "y": 0, "savings": [59, 60, 100]})
    spy = Spy(lambda rows: np.minimum(rows["x"], 2 * rows["y"]))
    actions = [amount(name, add={name: 1, "savings": -1}) for name in "xy"]
    mdp = ag.from_table(people, spy, actions=actions, bounds={"savings": (0, None)})
    advice = ag.advise(mdp, people, math.inf, reach=39.5)
    assert advice["plan"].tolist() == [(), *[(("x", 40), ("y", 20))] * 2]
    assert advice["proven"].all()
    assert pd.concat(spy.seen)["savings"].min() == 0


@pytest.mark.parametrize("options", [{"reach": None}, {"policy": ag.Greedy()}])
def test_where_the_bound_is_of_no_use_the_declaration_changes_nothing(options):
    people, options = pd.DataFrame({"x": [0, 5], "y": 0}), {"reach": 9} | options
    gamble = ag.Action("ask", add={"y": 3}, tries=1)
    tables = [
        ag.advise(
            ag.from_table(
                people,
                lambda rows: rows["x"] % 9 + rows["y"],
                actions=[amount("x", 50, cost=0.1, monotone=declared), gamble],
            ),
            people,
            4,
            **options,
        )
        for declared in (True, False)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_countless_ties_still_get_a_cheapest_way_in():
    people = pd.DataFrame({"x": [0], "y": 0})
    mdp = ag.from_table(people, lambda s: s["x"] + s["y"], actions=[amount("x"), amount("y")])
    advice = ag.advise(mdp, people, 10**6, reach=99_999)
    assert advice["cost"][0] == pytest.approx(100_000, rel=0.01)
    assert not advice["proven"][0]


def contradiction(mdp, people, reach):
    with pytest.raises(ValueError, match="monotone=True is not true") as refusal:
        ag.advise(mdp, people, math.inf, reach=reach)
    found = re.search(
        r"scores (\S+) with (\S+) of 'x', but (\S+) with (\S+) of", str(refusal.value)
    )
    return [float(number.replace(",", "")) for number in found.groups()]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_false_declaration_is_refused_with_two_amounts_and_their_scores(sign):
    people = pd.DataFrame({"x": [0]})
    mdp = ag.from_table(
        people, lambda s: -sign * abs(s["x"] - 4000), actions=[amount("x")], maximize=sign > 0
    )
    score, less, worse, more = contradiction(mdp, people, -sign)
    assert less < more
    assert sign * worse < sign * score
    assert [score, worse] == [-sign * abs(units - 4000) for units in (less, more)]


def test_a_dip_that_only_the_search_meets_is_refused_too():
    people = pd.DataFrame({"x": [0]})
    mdp = ag.from_table(
        people, lambda s: s["x"].mask(s["x"].between(700_000, 700_002), 0), actions=[amount("x")]
    )
    assert 700_000 <= contradiction(mdp, people, 700_000)[3] <= 700_002


@pytest.mark.parametrize("seed", range(3))
def test_free_trees_are_caught_for_one_person_and_constrained_ones_are_not(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 100, (1500, 2)), columns=["x", "y"])
    labels, person = table.sum(axis=1) + rng.normal(0, 20, len(table)) > 100, table.head(1) * 0
    free, constrained = (
        ag.from_table(
            table,
            HistGradientBoostingClassifier(max_iter=30, monotonic_cst=signs).fit(table, labels),
            actions=[amount("x", 99), amount("y", 99)],
            target=True,
        )
        for signs in (None, [1, 1])
    )
    assert ag.advise(constrained, person, math.inf, reach=0.5)["proven"].all()
    with pytest.raises(ValueError, match="monotone=True is not true"):
        ag.advise(free, person, math.inf, reach=0.5)


def test_everyone_is_asked_about_together_and_every_row_is_counted():
    people = pd.DataFrame({"x": np.arange(400) * 3, "who": range(400)})
    spy = Spy(lambda rows: rows["x"])
    mdp = ag.from_table(people, spy, actions=[amount("x", 1000)])
    advice = ag.advise(mdp, people, 900, reach=1500)
    assert advice["reached"].tolist() == (people["x"] > 600).tolist()
    assert len(spy.seen) < 25
    assert advice["queries"].sum() >= len(pd.concat(spy.seen).drop_duplicates())


@pytest.mark.parametrize("options", [{"up_to": None}, {"monotone": "yes"}, {"monotone": -1}])
def test_it_is_a_flag_for_an_amount(options):
    with pytest.raises(ValueError, match="monotone must be True or False, and True needs up_to"):
        amount("x", **options)


def test_an_undecided_answer_names_the_declaration_that_could_not_be_used():
    people = pd.DataFrame({"x": [0], "y": 0})
    actions = [amount("x"), amount("y"), ag.Action("double", add={"x": lambda s: s["x"]}, tries=1)]
    mdp = ag.from_table(people, lambda s: s["x"] + s["y"], actions=actions)
    with pytest.warns(UserWarning, match="'x' monotone did not help.*'double' reads 'x'"):
        ag.advise(mdp, people, math.inf, reach=10**7)
