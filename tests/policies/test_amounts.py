"""Actions with amounts, against brute force that shares no code with the library."""

import math
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
from worlds import Spy

import agency as ag
from agency import plots

COLUMNS, LOW, HIGH = ["a", "b", "c"], 0, 9


class World:
    """Two amounts and two ordinary actions, with random steps, costs, conditions and scores."""

    def __init__(self, seed, chance=1.0):
        rng = np.random.default_rng(seed)
        self.scores = rng.integers(0, 30, (HIGH + 1,) * 3) / 30
        self.people = pd.DataFrame(rng.integers(LOW, HIGH + 1, (3, 3)), columns=COLUMNS)
        self.budget, self.actions, self.conditions = Fraction(int(rng.integers(5, 25)), 10), [], {}
        for number in range(4):
            moved = rng.choice(COLUMNS, rng.integers(1, 3), replace=False).tolist()
            options = {"add": {name: int(rng.choice([-2, -1, 1, 1])) for name in moved}}
            if number < 2:
                options |= {"cost": rng.integers(1, 4) / 10, "up_to": int(rng.integers(1, 14))}
            else:
                options |= {"cost": rng.integers(4, 9) / 10, "chance": [chance, 1][number - 2]}
            if rng.random() < 0.5:
                name, least = rng.choice(COLUMNS), rng.integers(2, 6)
                options["when"] = lambda s, name=name, least=least: s[name] >= least
            self.actions.append(ag.Action(f"action {number}", **options))
        bounds = dict.fromkeys(COLUMNS, (LOW, HIGH))
        self.mdp = ag.from_table(self.people, self.model, actions=self.actions, bounds=bounds)

    def model(self, rows):
        return self.scores[tuple(rows[COLUMNS].to_numpy().T)]

    def best(self, row, reach=None, first=None):
        """(the expected score or the chance of getting past, minus the expected cost)."""

        @cache
        def worth(row, used, left, only=None):
            score, values = self.scores[row], dict(zip(COLUMNS, row, strict=True))
            options = (
                [] if only else [(round(score, 11) if reach is None else float(score > reach), 0)]
            )
            for action in self.actions:
                barred = action.name in used or only not in (None, action.name)
                if barred or (action.when and not action.when(values)):
                    continue
                for units in range(1, (action.up_to or 1) + 1):
                    cost = Fraction(str(action.cost)) * units
                    after = tuple(values[n] + units * action.add.get(n, 0) for n in COLUMNS)
                    if cost <= left and min(after) >= LOW and max(after) <= HIGH:
                        spent = used | {action.name} if action.up_to else used
                        mean = action.chance * np.array(worth(after, spent, left - cost))
                        if action.chance < 1:
                            mean += (1 - action.chance) * np.array(worth(row, spent, left - cost))
                        options.append((round(mean[0], 11), mean[1] - float(cost)))
            return max(options, default=(np.nan, np.nan))

        return worth(tuple(row), frozenset(), self.budget, first)


@pytest.mark.parametrize("policy", [None, ag.Exact()])
@pytest.mark.parametrize("chance", [1.0, 0.6])
@pytest.mark.parametrize("seed", range(12))
def test_small_problems_match_brute_force(seed, chance, policy):
    world = World(seed, chance)
    mdp, people, budget = world.mdp, world.people, float(world.budget)
    for reach, goal in [(None, "after"), (0.85, "probability")]:
        advice = ag.advise(mdp, people, budget, reach=reach, policy=policy)
        best, saving = np.transpose([world.best(row, reach) for row in people.to_numpy()])
        assert advice["proven"].all() and advice[goal].tolist() == pytest.approx(best)
        assert (advice["cost"] <= budget).all()
        if chance == 1:
            assert advice["cost"].tolist() == pytest.approx(-saving)
            assert (world.model(ag.apply(mdp, people, advice["plan"])) == advice["after"]).all()
    ways = ag.alternatives(mdp, people, budget, reach=0.85, count=1, policy=policy)
    assert ways["expected cost"].tolist() == pytest.approx(-saving[best > 0])


@pytest.mark.parametrize("chance", [1.0, 0.6])
@pytest.mark.parametrize("seed", range(5))
def test_incentives_take_the_best_amount_first(seed, chance):
    world = World(seed, chance)
    table = ag.incentives(world.mdp, world.people, float(world.budget))
    rows, names = world.people.to_numpy(), [action.name for action in world.actions]
    assert list(table) == names
    expected = [[world.best(row, first=name)[0] for name in names] for row in rows]
    np.testing.assert_allclose(table, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_with_no_budget_the_way_in_is_that_of_an_ample_one(seed):
    world = World(seed)
    world.budget = Fraction(8)
    advice = ag.advise(world.mdp, world.people, math.inf, reach=0.95)
    best, saving = np.transpose([world.best(row, 0.95) for row in world.people.to_numpy()])
    assert advice["proven"].all() and (advice["reached"] >= best).all()
    assert advice["cost"][best > 0].tolist() == pytest.approx(-saving[best > 0])


@pytest.mark.parametrize(
    "policy",
    [
        ag.Greedy(),
        ag.Curves(),
        ag.Gradient(),
        ag.Lime(samples=100),
        ag.Lime(samples=100, replan=False),
        ag.Beam(),
        ag.MCTS(),
        ag.Random(),
        ag.DQN(rounds=1),
        ag.Rule(lambda rows, left, allowed: allowed.idxmax(axis=1)),
        "PlanIn",
    ],
    ids=lambda policy: type(policy).__name__,
)
def test_every_policy_gives_a_true_plan_and_no_false_proof(policy):
    world = World(3)
    policy = ag.PlanIn(world.mdp) if policy == "PlanIn" else policy
    results = ag.compare(world.mdp, world.people, {"it": policy}, [1, 2], plans=True)
    assert len(results) == 6 and not results["proven"].any() and results["cost"].any()
    people = world.people.loc[results["person"]]
    assert (
        world.model(ag.apply(world.mdp, people, list(results["plan"]))) == results["after"]
    ).all()
    assert (results["cost"] <= results["budget"]).all()
    assert set(results["action"].dropna()) <= set(world.mdp.actions)


def corner(*others, up_to=3_000_000, chance=1):
    """Approved with over 1,240 paid and 7 months waited, or else with 900,000 paid."""
    people = pd.DataFrame({"debt": [1e6, 1000], "age": [0, 0], "card": [0, 0]})

    def model(rows):
        both = (rows["debt"] <= 1e6 - 1240) & (rows["age"] >= 7) & (rows["debt"] > 1000)
        paid = (1e6 - rows["debt"]) / 1e7
        return (both | rows["debt"].between(1001, 1e5)) * 1.0 + paid + rows["card"] / 10

    actions = [
        ag.Action("pay down", add={"debt": -1}, cost=0.002, up_to=up_to, unit="dollars"),
        ag.Action("wait", add={"age": 1}, up_to=60, unit="months"),
        *others,
    ]
    return ag.from_table(people, model, actions=actions, bounds={"debt": (0, None)}), people


@pytest.mark.parametrize("budget", [40, math.inf])
@pytest.mark.filterwarnings("ignore:The search with no budget")
def test_the_search_nears_the_cheapest_amounts_among_millions(budget):
    mdp, people = corner()
    advice = ag.advise(mdp, people.head(1), budget, reach=1)
    assert advice["cost"][0] == pytest.approx(7 + 2.48, rel=0.01) and not advice["proven"][0]
    assert advice["queries"][0] <= 1 + 20 * 256
    assert mdp.decision(ag.apply(mdp, people.head(1), advice["plan"]))[0] == advice["after"][0] > 1


def test_the_search_settles_amounts_beside_ordinary_actions():
    card = ag.Action("open a card", add={"card": 1}, cost=2, tries=3, when=lambda s: s["age"] >= 9)
    mdp, people = corner(card)
    [plan] = ag.advise(mdp, people.head(1), 40, reach=1.2)["plan"]
    assert plan.count("open a card") == 2 and ("wait", 9) in plan
    assert ag.steps(mdp, people.head(1), plan)["cost"].iloc[-1] == pytest.approx(15.48, rel=0.01)


def test_someone_for_whom_the_search_finds_nothing_is_undecided():
    mdp, people = corner()
    advice = ag.advise(mdp, people, 40, reach=5)
    assert advice[["reached", "proven"]].to_numpy().tolist() == [[False, False]] * 2
    assert advice["plan"].tolist() == [(), ()] and (advice["after"] == advice["before"]).all()


def test_a_bound_that_leaves_few_amounts_allows_a_proof():
    mdp, people = corner()
    advice = ag.advise(mdp, people.tail(1), 5, reach=5)
    assert advice["proven"].item() and not advice["reached"].item()


def test_a_cheap_way_in_is_proven_though_the_budget_allows_far_more():
    mdp, people = corner()
    advice = ag.advise(mdp, people.head(1), 2000, reach=0.00005)
    assert advice["plan"][0] == (("pay down", 501),) and advice["proven"][0]


def test_beside_chance_the_amounts_are_searched_for_after_the_try():
    mdp, people = corner(ag.Action("ask", add={"card": 1}, chance=0.5, cost=5, tries=1))
    advice = ag.advise(mdp, people.head(1), 40, reach=1.05).iloc[0]
    assert advice["probability"] == 0.5 and advice["plan"][0] == "ask" and not advice["proven"]
    assert advice["cost"] == pytest.approx(5 + 7 + 2.48, rel=0.01)


def two_debts(*others, up_to=1000, **options):
    people = pd.DataFrame({"paid": [0], "saved": [0], "backer": [0]})
    amounts = [ag.Action(n, add={n: 1}, cost=0.01, up_to=up_to) for n in ("paid", "saved")]

    def model(rows):
        return np.minimum(rows["paid"] / 430, rows["saved"] / 540) + rows["backer"] / 2

    return ag.from_table(people, model, actions=[*amounts, *others], **options), people


@pytest.mark.parametrize("tries", [1, 2, None])
def test_a_gamble_hides_no_sure_way_in(tries):
    ask = ag.Action("ask", add={"backer": 1}, chance=0.3, tries=tries)
    advice = ag.advise(*two_debts(ask), 10, reach=1).iloc[0]
    assert advice["probability"] == 1 and advice["cost"] == pytest.approx(9.72, rel=0.005)


def test_each_outcome_of_a_try_gets_its_own_amounts():
    ask = ag.Action("ask", add={"backer": 1}, chance=0.5, tries=1)
    ways = ag.alternatives(*two_debts(ask), 12, reach=1, count=1)
    assert ways["probability"][0] == 1
    assert ways["expected cost"][0] == pytest.approx(1 + (4.87 + 9.72) / 2, rel=0.005)


def test_a_try_may_need_an_amount_first():
    ask = ag.Action("ask", add={"backer": 1}, chance=0.5, tries=1, when=lambda s: s["paid"] > 0)
    advice = ag.advise(*two_debts(ask), 8, reach=1).iloc[0]
    assert advice["probability"] == 0.5 and advice["plan"][1] == "ask"


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("budget", [10**6, math.inf])
@pytest.mark.filterwarnings("ignore:The search with no budget")
def test_a_generous_limit_hides_no_way_in(bounded, budget):
    mdp, people = two_debts(
        up_to=10**5, bounds=dict.fromkeys(["paid", "saved"], (0, 900 if bounded else None))
    )
    window = replace(
        mdp, decision=lambda r: r["paid"].between(300, 900) & r["saved"].between(300, 900)
    )
    assert ag.advise(window, people, budget, reach=0.5)["cost"].item() == 6


def test_exact_refuses_too_many_amounts_before_it_asks_much():
    mdp, people = corner()
    spy = Spy(mdp.decision)
    with pytest.raises(ValueError, match="do not fit"):
        ag.advise(replace(mdp, decision=spy), people.head(1), 2000, policy=ag.Exact())
    assert spy.rows < 100


def test_advice_does_not_depend_on_who_else_is_in_the_call():
    mdp, people = corner()
    people = pd.concat([people, people.assign(age=3)], ignore_index=True)
    alone = pd.concat(ag.advise(mdp, people.loc[[n]], 30, reach=1) for n in people.index)
    pd.testing.assert_frame_equal(ag.advise(mdp, people, 30, reach=1), alone)


@pytest.mark.parametrize("seed", range(5))
def test_curves_over_amounts_solve_an_additive_score(seed):
    parts = np.random.default_rng(seed).normal(size=(3, 31))
    people = pd.DataFrame([[0, 0, 0]])
    actions = [ag.Action(str(n), add={n: 1}, cost=0.1 * (n + 1), up_to=30) for n in people]
    mdp = ag.from_table(people, lambda r: sum(parts[n, r[n]] for n in r), actions=actions)
    results = ag.compare(mdp, people, {"curves": ag.Curves(), "exact": ag.Exact()}, [4])
    assert results["after"][0] == pytest.approx(results["after"][1])


def test_the_what_if_plot_draws_an_amount_against_its_cost():
    mdp, people = corner()
    ax = plots.what_if(mdp, people.head(1), 10, plan=[("wait", 4)])
    wait, pay = ax.lines
    assert wait.get_label() == "wait (plan: 4 months)" and ax.get_xlabel() == "cost"
    np.testing.assert_allclose(pay.get_xydata()[-1], [10, 5000 / 1e7])


@pytest.mark.parametrize(
    ("start", "unit", "end"),
    [
        (0.3, -0.1, 0.0),
        (Decimal("1.10"), 0.05, Decimal("1.25")),
        (pd.Timestamp("2020-01-01"), timedelta(days=1), pd.Timestamp("2020-01-04")),
        (pd.Timestamp("2020-01-31"), pd.DateOffset(months=1), pd.Timestamp("2020-04-30")),
        (10, lambda s: s["x"] // 5, 16),
    ],
)
def test_an_amount_multiplies_any_kind_of_step(start, unit, end):
    people = pd.DataFrame({"x": [start, start]})
    move = ag.Action("move", add={"x": unit}, up_to=5)
    mdp = ag.from_table(people, lambda rows: np.zeros(len(rows)), actions=[move])
    assert ag.apply(mdp, people, [[("move", 3)], [["move", 3]]])["x"].tolist() == [end, end]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (["wait"], "must be a pair"),
        ([("wait", 61)], "from 1 to 60"),
        ([("wait", 1.5)], "whole number"),
        ([("wait", 0)], "whole number"),
        ([("ask", 2)], "has no amount"),
        ([("wiat", 2)], "Did you mean 'wait'"),
        ([("wait", 1), ("wait", 1)], "not allowed at step 2"),
        ([("pay down", 1_000_001)], "not allowed at step 1"),
    ],
)
def test_a_mistaken_step_is_named(plan, message):
    mdp, people = corner(ag.Action("ask", add={"card": 1}))
    with pytest.raises(ValueError, match=message):
        ag.apply(mdp, people.head(1), [plan])


@pytest.mark.parametrize(
    "options",
    [
        {"up_to": 0},
        {"up_to": 2.5},
        {"up_to": True},
        {"up_to": 5, "set": {"y": 1}},
        {"up_to": 5, "chance": 0.5},
        {"up_to": 5, "tries": 1},
        {"up_to": 5, "unit": 3},
        {"unit": "months"},
    ],
)
def test_a_mistaken_amount_is_refused(options):
    with pytest.raises(ValueError, match="up_to"):
        ag.Action("wait", add={"x": 1}, **options)


def test_a_gamble_without_end_is_still_refused():
    mdp, people = corner(ag.Action("ask", add={"card": 1}, chance=0.5), up_to=3)
    with pytest.raises(ValueError, match="limit its tries"):
        ag.advise(mdp, people, math.inf, reach=0.15)


def test_the_audit_says_how_much_people_need(tmp_path):
    people = pd.DataFrame({"debt": [110, 120, 130, 500, 50], "sex": list("ffmmm")})
    pay = ag.Action("pay <down>", add={"debt": -1}, cost=0.01, up_to=10**6, unit="<i>dollars")
    mdp = ag.from_table(
        people, lambda rows: -rows["debt"], actions=[pay], bounds={"debt": (0, None)}
    )
    report = ag.audit(mdp, people, 1, reach=-101, by="sex", cost_unit="<b>hours", lime_people=2)
    assert report.verdicts["people"].tolist() == [1, 3, 1, 0]
    assert report.amounts.loc["pay <down>", "median"].to_dict() == {
        "(everyone)": 20,
        "m": 30,
        "f": 15,
    }
    assert report.actions.loc["pay <down>", ["in cheapest plan", "helps alone"]].tolist() == [1, 1]
    assert report.examples["plan"][2] == "Pay <down> by 30 <i>dollars (debt from 130 to 100)."
    assert "spend 0.2 <b>hours" in report.findings[1]
    report.save(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    assert "&lt;b&gt;hours" in page
    assert not any(text in page for text in ("<down>", "<i>dollars", "<b>hours"))


def small_debt(*others, decision=lambda rows: rows["pay"] / 1000 - rows["debt"] / 100):
    """The bound stops this person short of the lowest rung of any ladder."""
    people = pd.DataFrame({"debt": [300], "pay": [0]})
    repay = ag.Action("repay", add={"debt": -1}, cost=0.002, up_to=20_000)
    bounds = {"debt": (0, None)}
    return ag.from_table(people, decision, actions=[repay, *others], bounds=bounds), people


@pytest.mark.parametrize("policy", [ag.Greedy(), ag.Curves(), ag.MCTS(), "PlanIn"], ids=str)
def test_a_bound_cuts_a_rung_short_and_does_not_forbid_it(policy):
    mdp, people = small_debt()
    advice = ag.advise(mdp, people, 40, policy=ag.PlanIn(mdp) if policy == "PlanIn" else policy)
    assert advice.loc[0, ["plan", "cost", "after"]].tolist() == [(("repay", 300),), 0.6, 0]


def test_an_allowed_amount_has_an_incentive_even_where_nothing_is_proven():
    earn = ag.Action("earn", add={"pay": 1}, cost=0.001, up_to=5000)
    mdp, people = small_debt(earn, ag.Action("ask", add={"pay": 1}, chance=0.5, tries=1))
    assert 3 < ag.incentives(mdp, people, 5).loc[0, "repay"] <= 4.4  # the optimum


@pytest.mark.parametrize("budget", [4, 40])
def test_the_ring_is_at_the_score_of_the_plans_own_amount(budget):
    ax = plots.what_if(*small_debt(), budget, plan=[("repay", 299)])
    np.testing.assert_allclose(ax.collections[0].get_offsets()[0], [0.598, -0.01])


def test_a_cheap_way_in_takes_few_queries():
    mdp, people = small_debt(decision=ag.BlackBox(lambda rows: -rows["debt"], max_queries=20 + 9))
    advice = ag.advise(mdp, people, 0.6, reach=-290)
    assert advice["plan"][0] == (("repay", 11),) and advice["proven"][0]


@pytest.mark.parametrize("pieces", [None, 12, 100])
def test_a_float32_formula_lands_on_its_bound(pieces):
    people = pd.DataFrame({"debt": np.float32([110.1, 12.34, 1234.56, 700])})
    pay = ag.Action("pay", add={"debt": lambda s: -s["debt"] / (pieces or 1)}, up_to=pieces)
    mdp = ag.from_table(people, lambda r: r["debt"] == 0, actions=[pay], bounds={"debt": (0, None)})
    assert ag.advise(mdp, people, 100, reach=0.5)["reached"].all()
