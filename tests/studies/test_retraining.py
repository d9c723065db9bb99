"""Plans judged on other models: the study's sums, the manual's vote, and the audit's finding."""

import numpy as np
import pandas as pd
import pytest
from released.record import examples

import agency as ag
from agency.studies.data.paper_files import ROOT
from agency.studies.experiments import retraining

PEOPLE = pd.DataFrame({"x": [0, 0], "y": [0, 5]})
ACTIONS = [ag.Action("x", add={"x": 1}), ag.Action("y", add={"y": 1}, when=lambda s: s["y"] < 5)]


def recipe(holding):
    [block] = [code for code in examples(ROOT / "docs" / "modelling.md") if holding in code]
    return block


@pytest.mark.parametrize("rows", [1000, 40_000])
def test_the_parts_share_no_row(rows):
    parts, held_out = retraining.disjoint_samples(
        pd.DataFrame({"x": range(rows)}), 5, rows // 6, seed=0
    )
    assert sorted(pd.concat([*parts, held_out])["x"]) == list(range(rows))
    assert len(set(map(len, parts))) == 1 and len(held_out) >= rows / 6


def test_what_remains_is_worked_out_as_by_hand():
    old = ag.from_table(PEOPLE, lambda rows: rows["x"] + 3 * rows["y"], actions=ACTIONS)
    new = ag.from_table(PEOPLE, lambda rows: 2 * rows["x"] - rows["y"], actions=ACTIONS)
    found = retraining.what_remains(
        retraining.ModelPair(old, new, PEOPLE, 0.3), {"best": None}, 1, seed=0
    )
    # The plans promise 3 and 1, and give -1 and 2.
    expected = {"promised": 2, "kept": 0.5, "harmed": 0.5, "log loss": 0.3}
    assert found.loc["best"].to_dict() == expected


def test_the_recipes_plans_pass_the_deployed_model_and_18_refits():
    exec(recipe("def vote"), names := {})
    ways = names["lasting"].query("reached")
    ends = names["denied"].loc[ways.index]
    ends = ends.assign(savings=ends["savings"] + ways["cost"])
    assert len(ways) and names["fitted"].predict(ends).all()
    assert (sum(own.predict(ends) for own in names["refits"]) >= 18).all()


def test_the_recipe_for_the_real_gain_finds_none_in_gaming():
    exec(recipe("real_gain"), names := {})
    assert names["real_gain"].tolist() == [0, 0]
    assert (names["advice"]["after"] - names["advice"]["before"]).tolist() == pytest.approx(
        [0.32] * 2
    )


@pytest.mark.parametrize(("target", "error"), [(1, ValueError), (None, TypeError)])
def test_a_list_of_models_is_pointed_to_the_recipe(target, error):
    with pytest.raises(error, match="Advice that outlasts the model"):
        ag.from_table(PEOPLE, [np.sum, np.sum], actions=ACTIONS, target=target)


def test_the_audit_pools_the_models_over_people():
    people = pd.DataFrame({"x": [0, 0, 0], "shift": [0, 1, 2]})
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=ACTIONS[:1])
    models = {
        "same": lambda rows: rows["x"],
        "harsh": lambda rows: rows["x"] - rows["shift"],
        "lax": lambda rows: rows["x"] - 9 + 20 * (rows["shift"] == 2),
    }
    report = ag.audit(mdp, people, 2, reach=1.5, models=models, lime_people=0)
    # The three people's plans work under 2 of 3, 1 of 3, and 1 of the 2 that refuse them now.
    [pooled] = [finding for finding in report.findings if "3 other models" in finding]
    assert "50.0% of the time" in pooled and "3 people" in pooled and "8.6% to 91.4%" in pooled
    assert report.checks.filter(like="still works", axis=0)["plans"].tolist() == [3, 1, 0]
    assert report.checks.loc["still works under lax", ["plans", "of"]].tolist() == [0, 2]
    assert report.checks.loc["already past under lax", "plans"] == 1
