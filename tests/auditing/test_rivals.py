"""An audit tries its plans on other models, each by that model's own decision."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import agency as ag

# Past 0.5, 10 people are approved, 20 are one step away, and 5 are locked out.
PEOPLE = pd.DataFrame({"x": [6] * 7 + [9] * 3 + [5] * 20 + [0] * 5})
UP = ag.Action("up", add={"x": 1})
MDP = ag.from_table(PEOPLE, lambda rows: rows["x"] / 10, actions=[UP])


def audited(mdp=MDP, **models):
    return ag.audit(mdp, PEOPLE, 2, reach=0.5, models=models, lime_people=0)


def points(rows):
    return 100 * rows["x"]


def finding(report):
    [text] = [text for text in report.findings if "approved today" in text]
    return text


@pytest.mark.parametrize(("threshold", "counts"), [(550, [0, 20, 0]), (650, [0, 0, 7])])
def test_a_model_on_another_scale_has_its_own_threshold(threshold, counts):
    risk = ag.from_table(PEOPLE, lambda rows: -points(rows), actions=[UP], maximize=False)
    for pair in [(points, threshold), (risk, -threshold)]:
        report = audited(other=pair)
        assert report.checks["plans"].tolist()[1:] == counts
        assert f"That model denies {counts[2]} of the 10 who are approved" in finding(report)
        assert report.plans["past under other"].sum() == 10 - counts[2]


@pytest.mark.parametrize(
    "model", [points, lambda rows: rows["x"] / 10 - 0.55, replace(MDP, decision=points)]
)
def test_scores_that_are_no_probabilities_need_a_threshold(model):
    fitted = LogisticRegression().fit(PEOPLE, PEOPLE["x"] > 5)
    for mdp in (MDP, ag.from_table(PEOPLE, fitted, target=True, actions=[UP])):
        with pytest.raises(ValueError, match=r"Pass \(model, threshold\)"):
            audited(mdp, other=model)


def test_a_probability_needs_a_threshold_beside_points():
    with pytest.raises(ValueError, match=r"Pass \(model, threshold\)"):
        ag.audit(replace(MDP, decision=points), PEOPLE, 2, reach=550, models={"other": MDP})


@pytest.mark.parametrize(("threshold", "reach"), [("550", 0.5), (550, None)])
def test_a_threshold_that_cannot_be_used_is_refused(threshold, reach):
    with pytest.raises(ValueError, match="the threshold is a number, and needs reach"):
        ag.audit(MDP, PEOPLE, 2, reach=reach, models={"other": (points, threshold)})


def test_several_models_share_one_finding_and_each_has_its_rows():
    report = audited(**{f"model {n}": (points, 50 + 250 * n) for n in range(5)})
    # Two models approve the 20 as they are. Of the other three, only one accepts their plans.
    assert "Under the 5 other models, a plan still works 33.3% of the time." in finding(report)
    assert "Each model denies 0 to 10 of the 10" in finding(report)
    assert report.checks["plans"].filter(like="still works").tolist() == [0, 0, 20, 0, 0]


def test_the_newly_refused_are_counted_though_nobody_has_a_plan():
    report = ag.audit(MDP, PEOPLE.head(10), 2, reach=0.5, models={"other": (points, 650)})
    assert "That model denies 7 of the 10" in finding(report)


def test_log_odds_cannot_share_the_threshold_of_their_own_probabilities():
    def log_odds(rows):
        return rows["x"] - 5.0

    mdp = replace(MDP, decision=lambda rows: 1 / (1 + np.exp(-log_odds(rows))))
    with pytest.raises(ValueError, match=r"models\['raw'\].*Pass \(model, threshold\)"):
        audited(mdp, raw=log_odds)
    assert audited(mdp, raw=(log_odds, 0)).checks["plans"].tolist()[1:] == [0, 20, 0]


@pytest.mark.parametrize("clipped_is_audited", [False, True])
def test_scores_that_merely_happen_to_lie_between_0_and_1_share_a_threshold(clipped_is_audited):
    def line(rows):
        return 0.5 + (rows["x"] - 5) / 7

    models = [line, lambda rows: line(rows).clip(0, 1)]
    first, second = models[::-1] if clipped_is_audited else models
    report = audited(replace(MDP, decision=first), other=second)
    assert report.checks["plans"].tolist()[1:] == [0, 20, 0]


@pytest.mark.parametrize("people", [PEOPLE, PEOPLE.loc[[10]]], ids=["all", "one"])
@pytest.mark.parametrize("reach", [0.5, None])
def test_a_model_that_runs_the_other_way_needs_its_direction(people, reach):
    def risk(rows):
        return 1000 - points(rows)

    def still_works(model):
        models = {"risk": model if reach is None else (model, 450)}
        report = ag.audit(MDP, people, 2, reach=reach, models=models, lime_people=0)
        return report.checks.loc["still works under risk", "share"]

    with pytest.raises(ValueError, match=r"models\['risk'\].*maximize"):
        still_works(risk)
    assert still_works(ag.from_table(PEOPLE, risk, actions=[UP], maximize=False)) == 1


def test_a_scorecard_beside_a_model_of_default_is_read_the_right_way_up():
    model = LogisticRegression().fit(PEOPLE, PEOPLE["x"] <= 5)
    mdp = ag.from_table(PEOPLE, model, target=True, maximize=False, actions=[UP])

    def scorecard(rows):
        return 620 - 20 * model.decision_function(rows)

    with pytest.raises(ValueError, match="maximize"):
        audited(mdp, card=(scorecard, 620))
    declared = ag.from_table(PEOPLE, scorecard, actions=[UP])
    assert audited(mdp, card=(declared, 620)).checks["plans"].tolist()[1:] == [0, 20, 0]


def test_a_few_people_whom_two_models_rank_differently_are_no_error():
    report = ag.audit(
        MDP,
        PEOPLE.loc[[0, 10]],
        2,
        reach=0.5,
        models={"bumpy": lambda rows: rows["x"] / 10 + 0.12 * (rows["x"] == 5)},
        lime_people=0,
    )
    assert report.checks.loc["already past under bumpy", "plans"] == 1
