"""No proof rests on denying a row that the classifier approves at exactly its threshold."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeClassifier

import agency as ag

PEOPLE = pd.DataFrame({"savings": np.arange(11)})
SAVE = ag.Action("save", add={"savings": 1})
AMOUNT = ag.Action("save", add={"savings": 1}, up_to=10)
MONOTONE = ag.Action("save", add={"savings": 1}, up_to=10, monotone=True)


def tenths(threshold=None, labels=(0, 1), step=1):
    """The probability of `labels[1]` is a tenth of savings, in steps of `step`."""
    savings = np.arange(0, 11, step).repeat(10)
    outcome = np.where(np.arange(len(savings)) % 10 < savings, labels[1], labels[0])
    model = DecisionTreeClassifier()
    if threshold is not None:
        model = FixedThresholdClassifier(model, threshold=threshold)
    return model.fit(pd.DataFrame({"savings": savings}), outcome)


def problem(model, action=SAVE, target=1, **options):
    bounds = {"savings": (0, 10)}
    return ag.from_table(PEOPLE, model, target=target, actions=[action], bounds=bounds, **options)


def recommended(error):
    return float(re.search(r"reach=([\d.e-]*\d)", str(error.value))[1])


def steps_to(savings):
    return (savings - PEOPLE["savings"]).clip(0).tolist()


@pytest.mark.parametrize("action", [SAVE, AMOUNT, MONOTONE], ids=["steps", "amount", "monotone"])
@pytest.mark.parametrize(
    ("target", "maximize", "threshold", "reach"),
    [(1, True, 0.6, 0.6), (0, False, 0.6, 0.4), (0, False, 0.7, 1 - 0.7), (0, False, 0.9, 1 - 0.9)],
)
def test_the_recommended_reach_gives_the_cheapest_plans(action, target, maximize, threshold, reach):
    mdp = problem(tenths(threshold), action, target, maximize=maximize)
    if maximize or reach <= mdp.decision(pd.DataFrame({"savings": [threshold * 10]}))[0]:
        with pytest.raises(ValueError, match="approves rows that score exactly") as error:
            ag.advise(mdp, PEOPLE.head(1), math.inf, reach=reach)
        reach = recommended(error)
    advice = ag.advise(mdp, PEOPLE, math.inf, reach=reach)
    assert advice["proven"].all() and advice["cost"].tolist() == steps_to(round(threshold * 10))


@pytest.mark.parametrize("call", [ag.advise, ag.alternatives, ag.audit])
def test_nobody_is_proven_locked_out_at_a_tie(call):
    with pytest.raises(ValueError, match=r"reach=0\.5999.*just below"):
        call(problem(tenths(0.6)), PEOPLE.loc[[4]], 2, reach=0.6)


@pytest.mark.parametrize("policy", [ag.Exact(), ag.MCTS(), ag.Greedy(), ag.Curves()], ids=repr)
@pytest.mark.parametrize("chance", [1, 0.5])
def test_a_tie_on_the_way_to_a_costlier_plan_is_noticed(policy, chance):
    mdp = problem(tenths(0.6), ag.Action("save", add={"savings": 1}, chance=chance))
    with pytest.raises(ValueError, match="just below"):
        ag.advise(mdp, PEOPLE.loc[[4]], 4, reach=0.6, policy=policy)


def test_the_error_for_a_lax_reach_recommends_one_that_works():
    mdp = problem(tenths(0.8))
    with pytest.raises(ValueError, match="predict rejects") as error:
        ag.advise(mdp, PEOPLE.head(1), 10, reach=0.5)
    assert ag.advise(mdp, PEOPLE, 10, reach=recommended(error))["cost"].tolist() == steps_to(8)


def test_a_forest_locks_out_only_those_whom_it_denies():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"savings": rng.integers(0, 11, 200), "noise": rng.normal(size=200)})
    forest = RandomForestClassifier(10, random_state=0)
    model = FixedThresholdClassifier(forest, threshold=0.6)
    model.fit(people, people["savings"] + rng.logistic(size=200) > 6)
    mdp = ag.from_table(people, model, target=True, actions=[SAVE])
    with pytest.raises(ValueError, match="just below") as error:
        ag.advise(mdp, people, 2, reach=0.6)
    advice = ag.advise(mdp, people, 2, reach=recommended(error))
    approved = [model.predict(people.assign(savings=people["savings"] + n)) for n in range(3)]
    assert advice["reached"].tolist() == np.any(approved, axis=0).tolist()


@pytest.mark.parametrize(
    ("threshold", "reach", "needed"), [(None, 0.8, 9), (0.3, 0.5, 6), (0.6, 0.600001, 7)]
)
def test_a_stricter_reach_is_a_margin(threshold, reach, needed):
    advice = ag.advise(problem(tenths(threshold)), PEOPLE, 10, reach=reach)
    assert advice["proven"].all() and advice["cost"].tolist() == steps_to(needed)


def test_with_coarse_scores_the_settings_tell_a_margin_from_a_threshold():
    """The scores go from 0.4 to 0.6, so both classifiers predict the same."""
    advice = ag.advise(problem(tenths(step=2)), PEOPLE, 10, reach=0.6)
    assert advice["cost"].tolist() == steps_to(8)
    with pytest.raises(ValueError, match="just below"):
        ag.advise(problem(tenths(0.6, step=2)), PEOPLE, 10, reach=0.6)


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize(("labels", "needed"), [(("bad", "good"), 6), (("deny", "approve"), 5)])
def test_a_half_agrees_with_an_ordinary_predict_in_any_order_of_labels(labels, needed, maximize):
    model = tenths(labels=labels)
    mdp = problem(model, target=labels[maximize], maximize=maximize)
    advice = ag.advise(mdp, PEOPLE, 10, reach=0.5)
    assert advice["proven"].all() and advice["cost"].tolist() == steps_to(needed)
    standing = ag.assess(mdp, PEOPLE, [[]] * len(PEOPLE), reach=0.5)
    assert standing["reached"].tolist() == (model.predict(PEOPLE) == labels[1]).tolist()
    assert standing["before"][5] == pytest.approx(0.5, abs=1e-15)


class Points:
    """A classifier with a margin of exactly 0 at savings of 5, where its first label wins."""

    classes_ = np.array(["approve", "deny"])
    feature_names_in_ = np.array(["savings"])

    def decision_function(self, rows):
        return 5 - rows["savings"].to_numpy()


def test_a_margin_of_zero_goes_to_the_first_label_too():
    class Predicting(Points):
        def predict(self, rows):
            return self.classes_[1 * (self.decision_function(rows) > 0)]

    advice = ag.advise(problem(Predicting(), target="approve"), PEOPLE, 10, reach=0)
    assert advice["cost"].tolist() == steps_to(5)


def test_a_threshold_that_is_compared_in_single_precision():
    class Single(Points):
        def predict_proba(self, rows):
            approve = (rows["savings"] / 10).to_numpy("float32")
            return np.column_stack([approve, 1 - approve])

        def predict(self, rows):
            return np.where(self.predict_proba(rows)[:, 0] >= np.float32(0.7), "approve", "deny")

    mdp = problem(Single(), target="approve")
    with pytest.raises(ValueError, match="just below") as error:
        ag.advise(mdp, PEOPLE, 10, reach=0.7)
    assert ag.advise(mdp, PEOPLE, 10, reach=recommended(error))["cost"].tolist() == steps_to(7)


def test_assess_does_not_deny_a_plan_that_ends_at_the_threshold():
    mdp = problem(tenths(0.6))
    people = PEOPLE.loc[[4, 5]]
    with pytest.raises(ValueError, match="just below") as error:
        ag.assess(mdp, people, [["save"]] * 2, reach=0.6)
    judged = ag.assess(mdp, people, [["save"]] * 2, reach=recommended(error))
    assert judged["reached"].tolist() == [False, True]
