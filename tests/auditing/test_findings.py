"""Every number in an audit's findings equals that of plain recursion, or of a closed form."""

import functools
import math
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from recursion import COLUMNS, SIDE, Mixed
from scipy import stats
from sklearn.linear_model import LogisticRegression

import agency as ag


class Risky(Mixed):
    """Two cheap actions can fail, and two expensive ones cannot. No two plans tie."""

    def __init__(self, seed, reach, without=None):
        super().__init__(seed)
        rng = self.rng
        self.scores = rng.random((SIDE,) * 3)
        self.people = pd.DataFrame(rng.integers(0, SIDE, (150, 3)), columns=COLUMNS)
        self.people["side"] = np.where(self.people["a"] < 4, "left", "right")
        self.budget = 3
        self.reach = 0.5 + 0.3 * self.sign if reach else None
        chances = rng.uniform(0.2, 0.8, 2).tolist()
        actions = [
            ag.Action("ask", add={"a": 1}, cost=0.61, chance=chances[0], tries=2),
            ag.Action("bet", add={"b": 2}, cost=0.83, chance=chances[1], tries=1),
            ag.Action("pay", add={"b": -1}, cost=1.37),
            ag.Action("wait", add={"c": 1}, cost=1.59),
        ]
        self.actions = [action for action in actions if action.name != without]

    def best_steps(self, node):
        if self.best(node) == (self.aim(node[0]), 0):
            return []
        return [step for step in self.steps(node) if self.after(node, step) == self.best(node)]

    def uses(self, node):
        """The actions that a best policy may take, whatever chance does."""
        used = set(self.best_steps(node))
        for step in self.best_steps(node):
            _, chance, won, lost = self.steps(node)[step]
            used |= self.uses(won) | (self.uses(lost) if chance < 1 else set())
        return used

    def greedy(self, node):
        """The expected utility of Eq. 2's policy."""
        gains = {
            step: chance * (self.aim(won[0]) - self.aim(node[0]))
            for step, (_, chance, won, _) in self.steps(node).items()
        }
        if max(gains.values(), default=0) <= 0:
            return self.aim(node[0])
        _, chance, won, lost = self.steps(node)[max(gains, key=gains.get)]
        return chance * self.greedy(won) + (1 - chance) * (self.greedy(lost) if chance < 1 else 0)

    @functools.cached_property
    def table(self):
        starts = self.starts()
        best = np.array([self.best(node) for node in starts], float)
        now = np.array([self.aim(node[0]) for node in starts], float)
        return self.people.assign(now=now, aim=best[:, 0], cost=-best[:, 1], start=starts)


def numbers(report, pattern):
    """The numbers in the findings where the pattern has #."""
    pattern = re.escape(pattern).replace(r"\#", r"(-?[\d,]*\.?\d+)").replace("…", ".*?")
    found = re.search(pattern, " ".join(report.findings))
    assert found, (pattern, report.findings)
    return found.groups()


def check(report, pattern, *expected):
    """Each number is the expected one, to the digits that it shows."""
    for text, value in zip(numbers(report, pattern), expected, strict=True):
        half_a_digit = 0.5001 * 10 ** -len(text.partition(".")[2])
        assert float(text.replace(",", "")) == pytest.approx(value, abs=half_a_digit), pattern


def count(flags):
    return flags.sum(), 100 * flags.mean()


def with_interval(values):
    return np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()


def second_models(problem):
    noises = np.random.default_rng(0).normal(0, 0.1, (2, *problem.scores.shape))
    return {f"refit {n}": problem.scores + noise for n, noise in enumerate(noises)}


def lookup(scores):
    return lambda rows: scores[tuple(rows[COLUMNS].to_numpy().T)]


def audited(problem, **options):
    options = {"by": "side", "without": "pay", "lime_people": 0} | options
    return ag.audit(problem.mdp(), problem.people, problem.budget, reach=problem.reach, **options)


@pytest.mark.parametrize("seed", range(4))
def test_the_findings_on_the_best_score(seed):
    problem = Risky(seed, reach=False)
    people = problem.table
    gains = people["aim"] - people["now"]
    report = audited(problem)
    check(report, "tried # actions for # people, with a budget of # each", 4, 150, 3)
    check(report, "people, # (#%) can improve", *count(gains > 0))
    check(report, "gain of # [#, #]", *with_interval(gains))

    firsts = [plan[0] if plan else None for plan in report.plans["plan"]]
    for node, first in zip(people["start"], firsts, strict=True):
        assert first in (problem.best_steps(node) or [None])
    [(action, times)] = Counter(filter(None, firsts)).most_common(1)
    check(report, f"incentive is “{action}”… first for #%", 100 * times / 150)

    honest = Risky(seed, reach=False, without="pay").table
    check(report, "gain goes from # to #.", gains.mean(), (honest["aim"] - honest["now"]).mean())

    drops = pd.DataFrame(
        {step: float(problem.aim(node[0]) - problem.aim(won[0])) for step, (_, _, won, _) in steps}
        for node, steps in ((node, problem.steps(node).items()) for node in people["start"])
    )
    check(report, "punishes # actions", 4)
    for name in (drops > 0).mean().sort_index().nlargest(2).index:
        hurt = count(drops[name] > 0)
        check(
            report,
            f"“{name}” makes the score worse for # (#%) of all the people, by up to #.",
            *hurt,
            drops[name].max(),
        )
    np.testing.assert_allclose(report.actions["hurts"][list(drops)], (drops > 0).mean())
    np.testing.assert_allclose(report.actions["worst drop"][list(drops)], drops.max())

    greedy = people["start"].map(problem.greedy).astype(float) - people["now"]
    curves = ag.advise(problem.mdp(), problem.people, 3, policy=ag.Curves()).eval("after - before")
    check(report, "each time, keeps #%", 100 * greedy.sum() / gains.sum())
    check(report, "so on, keeps #%", 100 * problem.sign * curves.sum() / gains.sum())


@pytest.mark.parametrize("seed", range(4))
def test_the_findings_on_a_threshold(seed):
    problem = Risky(seed, reach=True)
    people = problem.table
    denied = people[people["now"] == 0]
    able = denied[denied["aim"] > 0]
    unsure = able["aim"][able["aim"] < 1]
    rivals = second_models(problem)
    report = audited(problem, models={name: lookup(scores) for name, scores in rivals.items()})
    assert report.plans["cheapest fallback"].map(len).any() and len(report.findings) == 7

    check(report, "so # (#%) of these people count as denied", *count(people["now"] == 0))
    check(report, "Of the # who are denied, # (#%) have", len(denied), *count(denied["aim"] > 0))
    check(report, "and # (#%) are locked out", *count(denied["aim"] == 0))
    check(report, "spend # on average", able["cost"].mean())
    check(report, "For # of them … is #%", len(unsure), 100 * unsure.mean())
    uses = Counter(action for node in able["start"] for action in problem.uses(node))
    [(action, times)] = uses.most_common(1)
    check(report, f"plans use is “{action}”, which is in #%", 100 * times / len(able))

    honest = Risky(seed, reach=True, without="pay").table.loc[denied.index, "aim"]
    check(report, "approval goes from #% to #%", 100 * denied["aim"].mean(), 100 * honest.mean())
    locked_out = count(honest == 0)[1], count(denied["aim"] == 0)[1]
    check(report, "is then #%, in place of #%", *locked_out)

    groups = report.groups.sort_index()
    sums = denied.groupby("side")[["cost", "aim"]].sum()
    np.testing.assert_allclose(groups["approved"], denied.groupby("side")["aim"].mean())
    np.testing.assert_allclose(groups["cost per approval"], sums["cost"] / sums["aim"])

    def is_approved(scores, row):
        return problem.sign * (scores[row] - problem.reach) > 0

    shares = []
    for node, plan in zip(able["start"], report.plans["cheapest plan"][able.index], strict=True):
        judges = [scores for scores in rivals.values() if not is_approved(scores, node[0])]
        for step in plan:
            assert step in problem.best_steps(node)
            node = problem.steps(node)[step][2]
        if judges:
            shares.append(100 * np.mean([is_approved(scores, node[0]) for scores in judges]))
    mean, low, high = with_interval(shares)
    check(report, "still works #% of the time, if every step succeeds", mean)
    check(report, "over # people, with a 95% interval of #% to #%", len(shares), low, high)
    approved = [node[0] for node in people["start"][people["now"] == 1]]
    losses = sorted({sum(not is_approved(s, row) for row in approved) for s in rivals.values()})
    check(report, f"denies {' to '.join('#' * len(losses))} of the #", *losses, len(approved))


def dispute_or_save():
    """The best policy disputes first. The half for whom that fails then save twice."""
    people = pd.DataFrame({"cleared": [0] * 4, "savings": [0] * 4})
    dispute = ag.Action("dispute", add={"cleared": 1}, chance=0.5, tries=1)
    save = ag.Action("save", add={"savings": 1}, cost=2)

    def score(rows):
        return 600.0 + 50 * ((rows["cleared"] > 0) | (rows["savings"] >= 2))

    return ag.from_table(people, score, actions=[dispute, save]), people


@pytest.mark.parametrize(("budget", "reach"), [(5, 620), (math.inf, 620), (5, None)])
def test_an_action_that_is_only_a_fallback_is_rewarded(budget, reach):
    mdp, people = dispute_or_save()
    if budget == math.inf:
        actions = [*mdp.layout.actions.values()]
        mdp = ag.from_table(people, mdp.decision, actions=actions, bounds={"savings": (0, 2)})
    report = ag.audit(mdp, people, budget, reach=reach, lime_people=0)
    assert report.actions.loc["save", ["in plan", "in fallback", "never"]].tolist() == [0, 1, False]
    assert report.plans["fallback"].tolist() == [("save",)] * 4


def test_losing_a_fallback_halves_the_probability_of_approval():
    report = ag.audit(*dispute_or_save(), 5, reach=620, without="save", lime_people=0)
    check(report, "approval goes from #% to #%", 100, 50)


def test_a_group_with_worse_odds_is_never_shown_as_the_cheaper_one():
    people = pd.DataFrame({"late": [1] * 50 + [4] * 40, "group": ["near"] * 50 + ["far"] * 40})
    dispute = ag.Action("dispute", add={"late": -1}, chance=0.3)
    mdp = ag.from_table(people, lambda rows: 700.0 - 20 * rows["late"], actions=[dispute])
    report = ag.audit(mdp, people, 4, reach=690, by="group", lime_people=0)
    check(report, "In “far”, … approval is #%, against #%", 100 * 0.3**4, 100 * (1 - 0.7**4))
    far_cost = sum(0.3**tries for tries in range(4))  # they give up at the first failure
    check(report, "cost per approval is #, against #.", far_cost / 0.3**4, 1 / 0.3)


def test_a_group_whose_hard_cases_are_locked_out_is_not_shown_as_the_cheaper_one():
    people = pd.DataFrame({"x": [6, 7] * 25 + [9] * 10 + [0] * 30, "g": ["a"] * 50 + ["b"] * 40})
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=[ag.Action("up", add={"x": 1})])
    report = ag.audit(mdp, people, 4, reach=9, by="g", lime_people=0)
    check(report, "In “b”, … recourse was found is #%, against #%.", 25, 100)
    assert "cost per approval" not in " ".join(report.findings)


def test_greedy_advice_is_not_called_enough_against_plans_that_a_search_found():
    people = pd.DataFrame(0, [0], [f"c{n}" for n in range(12)])
    actions = [ag.Action(name, add={name: 1}) for name in people]
    mdp = ag.from_table(people, lambda rows: 1.0 * rows["c0"], actions=actions)
    report = ag.audit(mdp, people, 4, policy=ag.MCTS(100), lime_people=0)
    check(report, "each time, keeps #%… not proven for # (#%)", 100, 1, 100)
    assert "enough" not in report.findings[-1]


@pytest.mark.parametrize("terms", [{}, {"up_to": 40, "unit": "hours"}, {"chance": 0.25}], ids=str)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_benefit_cliff_punishes_the_next_hour_of_work(terms, sign):
    people = pd.DataFrame({"hours": np.arange(40) % 20 + 10})

    def income(rows):  # the benefit ends above 24 hours
        return sign * (15 * rows["hours"] + 200 * (rows["hours"] <= 24))

    actions = [ag.Action("work", add={"hours": 1}, **terms)]
    mdp = ag.from_table(people, income, actions=actions, maximize=sign > 0)
    report = ag.audit(mdp, people, 3, lime_people=0)
    check(
        report, "“work” makes the score worse for # (#%) of all the people, by up to #.", 2, 5, 185
    )
    assert '"Worst drop">185<' in report._repr_html_()


@pytest.mark.parametrize(("target", "reach"), [(True, 0.9), (False, 0.1)])
def test_a_margin_says_how_many_of_the_denied_the_classifier_approves(target, reach):
    people = pd.DataFrame({"x": np.arange(40) / 8})
    model = LogisticRegression().fit(people, people["x"] > 2.4)
    up = [ag.Action("up", add={"x": 1})]
    mdp = ag.from_table(people, model, target=target, maximize=target, actions=up)
    denied = model.predict_proba(people)[:, 1] <= 0.9
    report = ag.audit(mdp, people, 1, reach=reach, lime_people=0)
    check(
        report, "predict approves # of those #", model.predict(people[denied]).sum(), denied.sum()
    )
    assert "predict" not in " ".join(ag.audit(mdp, people, 1, reach=0.5, lime_people=0).findings)


def test_it_says_how_many_of_those_with_no_recourse_have_a_value_that_cannot_be_added_to():
    people = pd.DataFrame({"x": [np.nan, np.nan, -9, 0, np.nan], "y": [0, 0, np.nan, 0, 5]})
    actions = [ag.Action("raise x", add={"x": 1})]
    mdp = ag.from_table(people, lambda rows: rows.fillna(0).sum(axis=1), actions=actions)
    report = ag.audit(mdp, people, budget=2, reach=0.5, lime_people=0)
    check(report, "Of those with no recourse found, # have a missing value", 2)

    complete = ag.audit(mdp, people.fillna(0), budget=2, reach=0.5, lime_people=0)
    assert "missing" not in " ".join(complete.findings)
