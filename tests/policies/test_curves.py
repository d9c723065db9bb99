"""Advice from what-if curves, against the optimum, closed forms and cases worked by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from worlds import CHECKED, RandomWorld, Spy, bumpy

import agency as ag
from agency import plots

ORIGIN = pd.DataFrame({"x": [0], "y": [0]})
RIGHT, UP = ag.Action("right", add={"x": 1}), ag.Action("up", add={"y": 1})
TOP = 9


def follow(mdp, budget, people=ORIGIN, **options):
    return ag.advise(mdp, people, budget, policy=ag.Curves(), **options)


def world(model, *actions, **options):
    return ag.from_table(ORIGIN, model, actions=actions or [RIGHT, UP], **options)


def additive(seed):
    """One random function and one action for each column, with uneven costs, tries and bounds."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.integers(0, TOP + 1, (6, rng.integers(2, 6))))
    worth = rng.normal(size=(people.shape[1], TOP + 1)).round(rng.integers(0, 4))
    actions = [
        ag.Action(
            f"move {column}",
            add={column: rng.choice([-2, -1, 1, 2])},
            cost=rng.choice([0.3, 0.5, 1, 1.7, 2**0.5]),
            tries=[None, None, 2][rng.integers(3)],
        )
        for column in people
    ]
    mdp = ag.from_table(
        people,
        lambda rows: sum(worth[column][rows[column]] for column in rows),
        actions=actions,
        bounds=dict.fromkeys(people, (0, TOP)),
        maximize=bool(seed % 2),
    )
    return mdp, people, rng.uniform(1, 6)


@pytest.mark.parametrize("seed", range(30))
def test_curves_are_optimal_on_an_additive_score(seed):
    mdp, people, budget = additive(seed)
    ours, best = follow(mdp, budget, people), ag.advise(mdp, people, budget, policy=ag.Exact())
    assert np.allclose(ours[["after", "cost"]], best[["after", "cost"]])
    assert not ours["proven"].any()

    reach = best["after"].median() + (-1 if mdp.maximize else 1) * 0.1234567
    ours = follow(mdp, budget, people, reach=reach)
    best = ag.advise(mdp, people, budget, policy=ag.Exact(), reach=reach)
    assert best["reached"].any() and ours["reached"].equals(best["reached"])
    assert np.allclose(ours["cost"][best["reached"]], best["cost"][best["reached"]])


@pytest.mark.parametrize("seed", range(10))
def test_curves_are_beaten_where_two_actions_pay_only_together(seed):
    rng = np.random.default_rng(seed)
    across, high = rng.integers(1, 4, 2)
    prize, crumb, budget = rng.uniform(10, 20), rng.uniform(0.1, 1), across + high
    people = ORIGIN.assign(z=0)
    mdp = ag.from_table(
        people,
        lambda rows: prize * ((rows["x"] >= across) & (rows["y"] >= high)) + crumb * rows["z"],
        actions=[RIGHT, UP, ag.Action("aside", add={"z": 1})],
    )
    assert follow(mdp, budget, people)["after"].item() == pytest.approx(crumb * budget)
    assert ag.advise(mdp, people, budget)["after"].item() == prize


@pytest.mark.parametrize("can_stop", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_curves_never_beat_plain_recursion_and_match_it_for_one_step(seed, can_stop):
    random = RandomWorld(seed, can_stop=can_stop)
    for budget in (1, 4):
        ours = random.sign * follow(random.mdp, budget, random.people)["after"]
        best = np.array([random.best(s, budget)[0] for s in range(10)])
        assert np.allclose(ours, best) if budget == 1 else (ours <= best + 1e-9).all()


def test_the_step_with_the_best_gain_for_its_cost_comes_first():
    dear = ag.Action("up", add={"y": 1}, cost=3, tries=1)
    assert follow(world(lambda r: 2 * r["x"].clip(upper=2) + 5 * r["y"], RIGHT, dear), 5)[
        "plan"
    ].item() == ("right", "right", "up")


def test_with_a_threshold_out_of_reach_it_takes_the_best_gain():
    advice = follow(world(lambda rows: rows["x"] + 2 * rows["y"]), 3, reach=100).iloc[0]
    assert advice["plan"] == ("up",) * 3 and not advice["reached"] and not advice["proven"]


def test_a_sum_that_only_rounding_lifts_past_the_threshold_is_not_trusted():
    def score(rows):
        return (0.1 * rows["x"] + 0.2 * rows["y"] + 0.4 * rows["z"]).round(1)

    people, leap = ORIGIN.assign(z=0), ag.Action("leap", add={"z": 1}, cost=2.5)
    actions = [replace(RIGHT, tries=1), replace(UP, tries=1), leap]
    mdp = ag.from_table(people, score, actions=actions)
    assert follow(mdp, 3, people, reach=0.3)["plan"].item() == ("leap",)


def test_where_nobody_may_stop_it_follows_the_best_habit():
    # Mixing would score 5, but only whole habits are weighed: right ends at -1, and up at -3.
    mdp = world(lambda r: -r["y"] - (r["x"] == 3) - 9 * r["x"] * r["y"] + 5 * (r["x"] == 1))
    assert follow(replace(mdp, can_stop=False), 3)["plan"].item() == ("right",) * 3


def test_a_look_scores_no_combination_and_rows_grow_as_actions_times_steps_squared():
    mdp, people = bumpy(people=1)
    spy, budget = Spy(mdp.decision), 12
    advice = follow(replace(mdp, decision=ag.BlackBox(spy)), budget, people)
    assert (spy.seen[0] != people.iloc[0]).sum(axis=1).max() == 1
    assert (
        spy.rows - CHECKED
        == advice["queries"].item()
        <= 1 + len(mdp.actions) * budget * (budget + 1) / 2
    )


def drawn(ax):
    return {line.get_label(): line.get_ydata().tolist() for line in ax.lines}


def rings(ax):
    return [ring.get_offsets().tolist()[0] for ring in ax.collections]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_plot_has_each_curve_as_far_as_the_budget_goes_and_rings_the_plan(sign):
    dear = ag.Action("up", add={"y": 1}, cost=2)
    mdp = world(
        lambda r: sign * (r["x"] + 10 * (r["y"] >= 2)),
        RIGHT,
        dear,
        bounds={"x": (0, 3)},
        maximize=sign > 0,
    )
    ax = plots.what_if(mdp, ORIGIN, 5)
    assert drawn(ax) == {
        "up (plan: 2)": [0, 0, sign * 10],
        "right (plan: 1)": [sign * score for score in (0, 1, 2, 3)],
    }
    assert rings(ax) == [[2, sign * 10], [1, sign]]
    assert rings(plots.what_if(mdp, ORIGIN, 5, plan=["right"] * 3)) == [[3, sign * 3]]


def test_under_chance_a_curve_is_the_expected_score_after_so_many_tries():
    gamble = ag.Action("try", set={"x": 1}, chance=0.3, tries=4)
    [curve] = drawn(plots.what_if(world(lambda rows: rows["x"], gamble), ORIGIN, 6)).values()
    assert curve == pytest.approx([1 - 0.7**tries for tries in range(5)])


def test_a_curve_with_countless_branches_is_sampled_without_bias():
    """Each try appends a binary digit, so no two branches ever join."""
    mdp = ag.MDP(
        actions=["toss"],
        start=lambda people: np.ones((len(people), 1)),
        transition=lambda states, _: [(0.5, 2 * states + 1), (0.5, 2 * states)],
        observe=lambda states: pd.DataFrame({"digits": states[:, 0].astype(int)}),
        decision=lambda rows: rows["digits"] % 2 - 1.0,
        outcomes=2,
    )
    [curve] = drawn(plots.what_if(mdp, ORIGIN, 30)).values()
    assert curve[1:8] == [-0.5] * 7 and np.mean(curve[8:]) == pytest.approx(-0.5, abs=0.05)


def test_the_plot_keeps_names_as_text_and_names_only_a_few_of_many_actions():
    odd = [ag.Action(name, add={"x": 9}, tries=1) for name in ("$5 & up_$", "_hidden")]
    many = [ag.Action(f"by {step}", add={"x": -step}) for step in range(1, 20)]
    ax = plots.what_if(world(lambda rows: rows["x"], *odd, *many), ORIGIN, 2)
    ax.figure.draw_without_rendering()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[:2] == [r"\$5 & up_\$ (plan: 1)", "_hidden (plan: 1)"]
    assert len(ax.lines) == 21 and len(labels) < 10


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (pd.concat([ORIGIN, ORIGIN]), {}, "one person"),
        (ORIGIN, {"plan": ["rihgt"]}, "Did you mean 'right'"),
        (ORIGIN, {"plan": ["up"] * 3}, "more than the budget"),
    ],
)
def test_the_plot_refuses_what_it_cannot_draw(people, options, message):
    with pytest.raises(ValueError, match=message):
        plots.what_if(world(lambda rows: rows["x"]), people, 2, **options)
