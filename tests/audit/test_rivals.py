"""An audit tries its plans on other models, each by that model's own decision."""

from dataclasses import replace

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


def finding(report, name):
    [text] = [text for text in report.findings if f"nder {name}" in text]
    return text


@pytest.mark.parametrize(("threshold", "counts"), [(550, [0, 20, 0]), (650, [0, 0, 7])])
def test_a_model_on_another_scale_has_its_own_threshold(threshold, counts):
    risk = ag.from_table(PEOPLE, lambda rows: -points(rows), actions=[UP], maximize=False)
    for pair in [(points, threshold), (risk, -threshold)]:
        report = audited(other=pair)
        assert report.checks["plans"].tolist()[1:] == counts
        assert f"It refuses {counts[2]} of the 10 who are approved" in finding(report, "other")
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


def test_every_model_gets_a_finding_even_if_it_approves_everyone():
    report = audited(**{f"model {n}": (points, 200 * n) for n in range(6)})
    assert "everyone with a way in (20 people) is accepted" in finding(report, "model 0")
    assert "It refuses 10 of the 10" in finding(report, "model 5")


def test_the_newly_refused_are_counted_though_nobody_has_a_plan():
    report = ag.audit(MDP, PEOPLE.head(10), 2, reach=0.5, models={"other": (points, 650)})
    assert "It refuses 7 of the 10" in finding(report, "other")
