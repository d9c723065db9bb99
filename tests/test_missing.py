"""An action that adds to a missing value: forbidden with a warning, or kept missing."""

import warnings

import numpy as np
import pandas as pd
import pytest

import agency as ag

PEOPLE = pd.DataFrame(
    {"age": [1, 1, 1, 9], "late": [0, np.nan, np.nan, np.nan], "card": [0, 0, np.nan, 0]}
)


def world(people=PEOPLE, **options):
    wait = ag.Action("wait", add={"age": 1, "late": 1, "card": 1}, **options)
    return ag.from_table(people, lambda rows: rows["age"], actions=[wait], bounds={"age": (0, 9)})


def warnings_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("dtype", ["float64", "float32", "Int64", "Float64"])
def test_keep_changes_the_other_columns(dtype):
    people = PEOPLE.astype({"late": dtype})
    mdp = world(people, missing="keep")
    assert warnings_of(lambda: ag.advise(mdp, people, 2)) == []
    after = ag.apply(mdp, people, ag.advise(mdp, people, 2)["plan"])
    expected = people.assign(age=[3, 3, 3, 9], late=people["late"] + 2, card=[2, 2, np.nan, 0])
    pd.testing.assert_frame_equal(after, expected)


def test_keep_does_not_allow_a_step_that_changes_nothing_or_has_no_answer():
    people = pd.DataFrame({"x": [np.nan, 1, 2], "y": [0, 0, 0]})
    only_x = ag.Action("x", add={"x": 1}, missing="keep")
    lookup = ag.Action("y", add={"y": 1, "x": lambda s: s["x"].map({2: 1})}, missing="keep")
    mdp = ag.from_table(people, lambda rows: rows["y"], actions=[only_x, lookup])
    allowed = ag.incentives(mdp, people, 1).notna()
    assert allowed.to_dict("list") == {"x": [False, True, True], "y": [True, False, True]}


@pytest.mark.parametrize(
    "call",
    [
        lambda mdp: ag.advise(mdp, PEOPLE, 2),
        lambda mdp: ag.incentives(mdp, PEOPLE, 2),
        lambda mdp: ag.compare(mdp, PEOPLE, {"greedy": ag.Greedy(), "best": None}, [1, 2]),
        lambda mdp: ag.alternatives(mdp, PEOPLE, 2, reach=1.5),
    ],
)
def test_the_warning_counts_only_those_whom_nothing_else_stops(call):
    [warning] = warnings_of(lambda: call(world()))  # the last person is at the bound anyway
    assert "'wait' is not allowed for 2 of 4 people" in warning and "'late', 'card'" in warning


def test_there_is_no_warning_if_no_other_column_would_change():
    late = ag.Action("late", add={"late": 1})
    mdp = ag.from_table(PEOPLE, lambda rows: rows["age"], actions=[late])
    assert warnings_of(lambda: ag.advise(mdp, PEOPLE, 2)) == []


def test_the_audit_says_who_was_kept_from_acting():
    with pytest.warns(UserWarning, match="missing value"):
        report = ag.audit(world(), PEOPLE, 2, reach=2, lime_people=0)
    assert any("not allowed for 2 of 4 people" in finding for finding in report.findings)


def test_an_unknown_rule_is_refused():
    with pytest.raises(ValueError, match="'forbid' or 'keep'"):
        ag.Action("wait", add={"age": 1}, missing="skip")
