"""Where only a missing value stands in an action's way, the user says what that means."""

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


@pytest.mark.parametrize("dtype", ["float64", "float32", "Int64", "Float64"])
def test_keep_changes_the_other_columns(dtype):
    people = PEOPLE.astype({"late": dtype})
    mdp = world(people, missing="keep")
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


LATE = pd.DataFrame({"age": [1, 1], "late": [2, np.nan], "count": [5, 5], "cash": [0.0, 0.0]})
HELD_UP = {
    "adds to a gap": {"add": {"age": 1, "late": 1}},
    "adds a gap": {"add": {"age": 1, "cash": lambda s: s["late"]}},
    "copies a gap into integers": {"add": {"age": 1}, "set": {"count": lambda s: s["late"]}},
    "an amount": {"add": {"age": 1, "late": 1}, "up_to": 1},
}


@pytest.mark.parametrize("kind", HELD_UP)
def test_the_user_says_which_they_mean(kind):
    def after(people=LATE, **missing):
        wait = ag.Action("wait", **HELD_UP[kind], **missing)
        mdp = ag.from_table(people, lambda rows: rows["age"], actions=[wait])
        return ag.apply(mdp, LATE, ag.advise(mdp, LATE, 1)["plan"]).iloc[1]

    for people in (LATE, LATE.head(1)):  # the missing value may first show in a call
        with pytest.raises(ValueError, match='\'wait\'.*missing="keep".*missing="forbid"'):
            after(people)
    assert after(missing="forbid").equals(LATE.iloc[1])
    assert after(missing="keep").equals(LATE.assign(age=2).iloc[1])


def test_a_missing_value_is_found_before_any_query_however_far_down_it_is():
    people = LATE.iloc[[0] * 5000 + [1]]
    with pytest.raises(ValueError, match="changing 'late'"):
        ag.from_table(people, len, actions=[ag.Action("wait", add={"age": 1, "late": 1})])


def test_a_missing_value_that_an_earlier_step_makes_is_an_error_too():
    actions = [ag.Action("wait", add={"age": 1, "late": 1}), ag.Action("clear", set={"late": None})]
    with pytest.raises(ValueError, match="changing 'late'"):
        ag.advise(ag.from_table(LATE[:1], lambda r: r["age"], actions=actions), LATE[:1], 2)


def test_odds_that_a_missing_value_leaves_unknown():
    def allowed(**missing):
        ask = ag.Action("ask", add={"age": 1}, chance=lambda s: 1 / s["late"], **missing)
        mdp = ag.from_table(LATE, lambda rows: rows["age"], actions=[ask])
        return ag.incentives(mdp, LATE, 1)["ask"].notna().tolist()

    with pytest.raises(ValueError, match='no chance of success.*missing="forbid"'):
        allowed()
    assert allowed(missing="forbid") == [True, False]


def test_nothing_is_asked_where_the_answer_would_make_no_difference():
    people = PEOPLE.iloc[[0, 3]]  # the second is at the bound anyway
    assert ag.advise(world(people), people, 2)["after"].tolist() == [3, 9]
    only_late = ag.from_table(
        LATE, lambda rows: rows["age"], actions=[ag.Action("a", add={"late": 1})]
    )
    assert ag.incentives(only_late, LATE, 1)["a"].notna().tolist() == [True, False]


def test_the_report_says_that_a_missing_value_forbids_an_action():
    report = ag.audit(world(missing="forbid"), PEOPLE, 2, reach=2, lime_people=0)
    assert "not allowed where a value that it needs is missing" in report._repr_html_()


def test_an_unknown_rule_is_an_error():
    with pytest.raises(ValueError, match="'forbid' or 'keep'"):
        ag.Action("wait", add={"age": 1}, missing="skip")
