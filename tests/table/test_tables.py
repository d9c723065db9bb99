"""Whatever pandas holds and the model accepts passes through untouched."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from worlds import EVERY_POLICY, Spy

import agency as ag

every_policy = pytest.mark.parametrize("policy", EVERY_POLICY, ids=repr)
GRADES = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
MIXED = pd.DataFrame(
    {
        "small": np.array([1, 126, -3, 5], "int8"),
        "nullable": pd.array([1, None, 3, 4], "Int64"),
        "single": np.array([0.1, 0.25, 7.3, 2], "float32"),
        "grade": pd.Categorical(["low", "high", "mid", None], dtype=GRADES),
        "colour": pd.Categorical(["red", "blue", "red", "blue"]),
        "city": pd.array(["Oslo", "Köln", None, "Oslo"], "string"),
        "owner": [True, False, False, True],
        "precise": [0.1234567891, np.nan, 1 / 3, 1e-300],
        "id": [2**62 + 1, 2**62 + 3, 5, 7],
        "when": pd.to_datetime(["2020-01-01", "2021-06-01", None, "2019-03-02"], utc=True),
        "maybe": pd.array([True, None, False, True], "boolean"),
        "tags": [["a"], [], ["b", "c"], ["a"]],
        7: 1.0,
    },
).set_axis(["ann", "bo", "bo", "cy"])
MIXED_ACTIONS = [
    ag.Action("small", add={"small": 1}),
    ag.Action("nullable", add={"nullable": 2}, cost=2),
    ag.Action("single", set={"single": lambda s: s["single"] * 2}),
    ag.Action("grade", add={"grade": 1}),
    ag.Action("move", set={"city": "Köln", "colour": "blue"}, when=lambda s: s["owner"]),
    ag.Action("buy", set={"owner": True}),
]


def mixed_model(rows):
    numbers = rows[["small", "nullable", "single", "precise"]].astype(float).fillna(0).sum(axis=1)
    return (
        numbers
        + 3 * rows["grade"].cat.codes
        + 5 * rows["city"].isin(["Köln"])
        + 2 * rows["owner"]
        + rows["id"] % 4
    )


def by_hand(person, action):
    person = person.copy()
    if action == "grade":
        person["grade"] = pd.Categorical.from_codes(person["grade"].cat.codes + 1, dtype=GRADES)
    elif action == "move":
        person.loc[:, ["city", "colour"]] = ["Köln", "blue"]
    elif action == "buy":
        person["owner"] = True
    else:
        person[action] = (
            person[action] + {"small": 1, "nullable": 2, "single": person["single"]}[action]
        )
    return person


@every_policy
def test_every_dtype_reaches_the_model_as_it_came(policy):
    people, spy = MIXED.copy(), Spy(mixed_model)
    advice = ag.advise(ag.from_table(people, spy, actions=MIXED_ACTIONS), people, 3, policy=policy)
    for rows in spy.seen:
        pd.testing.assert_series_equal(rows.dtypes, MIXED.dtypes)
    assert advice["before"].tolist() == mixed_model(MIXED).tolist()
    assert advice.index.equals(MIXED.index)
    assert "nullable" not in advice["plan"].iloc[1] and advice["plan"].iloc[1].count("small") <= 1
    assert "grade" not in advice["plan"].iloc[3]
    pd.testing.assert_frame_equal(people, MIXED)


@given(st.data(), st.sampled_from(EVERY_POLICY[:-1]), st.integers(0, 5))
def test_replaying_a_plan_by_hand_gives_after(data, policy, budget):
    people = MIXED.assign(
        small=np.array(data.draw(st.lists(st.integers(-128, 127), min_size=4, max_size=4)), "int8"),
        single=np.array(
            data.draw(
                st.lists(
                    st.floats(-64, 64, width=32, allow_subnormal=False), min_size=4, max_size=4
                )
            ),
            "float32",
        ),
        precise=data.draw(st.lists(st.floats(-1, 1) | st.just(np.nan), min_size=4, max_size=4)),
        grade=data.draw(st.permutations(range(4)).map(MIXED["grade"].array.take)),
    )
    advice = ag.advise(
        ag.from_table(people, mixed_model, actions=MIXED_ACTIONS), people, budget, policy=policy
    )
    for i, row in enumerate(advice.itertuples()):
        person = people.iloc[[i]]
        for action in row.plan:
            person = by_hand(person, action)
        assert mixed_model(person).item() == row.after
        assert row.cost == len(row.plan) + row.plan.count("nullable") <= budget


def loans(labels):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "job type": pd.Categorical(rng.choice(["none", "steady"], 200)),
            "debt": rng.integers(0, 9, 200),
        }
    )
    return people, np.where(
        people["debt"] + rng.normal(size=200) < 2 + 3 * (people["job type"] == "steady"), *labels
    )


def pipeline(final):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["job type"]), ("passthrough", ["debt"])), final
    )


LOAN_ACTIONS = [ag.Action("repay", add={"debt": -1}), ag.Action("work", set={"job type": "steady"})]


@every_policy
def test_a_pipeline_gets_its_own_columns_in_its_own_order(policy):
    people, outcome = loans(["good", "bad"])
    model = pipeline(LogisticRegression()).fit(people, outcome)
    wider = people.assign(outcome=outcome).iloc[:, ::-1]
    advice = ag.advise(
        ag.from_table(wider, model, target="good", actions=LOAN_ACTIONS),
        wider.head(3),
        2,
        policy=policy,
    )
    np.testing.assert_allclose(
        advice["before"], model.predict_proba(people.head(3))[:, 1], rtol=1e-12
    )


@pytest.mark.parametrize("kind", ["classifier", "regressor", "LightGBM"])
def test_each_kind_of_estimator(kind):
    people, outcome = loans([1, 2])
    model = {
        "classifier": pipeline(LogisticRegression()),
        "regressor": pipeline(HistGradientBoostingRegressor(max_iter=10)),
        "LightGBM": lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    }[kind].fit(people, outcome)
    score = model.predict if kind == "regressor" else lambda rows: model.predict_proba(rows)[:, 0]
    mdp = ag.from_table(
        people, model, target=None if kind == "regressor" else 1, actions=LOAN_ACTIONS
    )
    options = [
        people,
        people.assign(debt=people["debt"] - 1),
        people.assign(**{"job type": pd.Categorical(["steady"] * 200, ["none", "steady"])}),
    ]
    np.testing.assert_allclose(
        ag.advise(mdp, people, 1)["after"], np.max([score(rows) for rows in options], axis=0)
    )


@pytest.mark.parametrize("target", [None, 0, "god"])
def test_a_wrong_target_lists_the_labels(target):
    people, outcome = loans(["good", "bad"])
    with pytest.raises(ValueError, match=r"\['bad', 'good'\]"):
        ag.from_table(
            people,
            pipeline(LogisticRegression()).fit(people, outcome),
            target=target,
            actions=LOAN_ACTIONS,
        )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_tenths_in_any_order_are_one_state_and_reach_the_bound(dtype):
    people, spy = pd.DataFrame({"x": np.array([0.1], dtype)}), Spy(lambda rows: rows["x"])
    actions = [ag.Action(str(step), add={"x": step}) for step in (0.1, 0.2, -0.1)]
    advice = ag.advise(
        ag.from_table(people, ag.BlackBox(spy), actions=actions, bounds={"x": (0, 0.7)}), people, 7
    )
    assert advice["after"][0] == np.array(0.7, dtype) and spy.rows == 8 + 8 + 2  # and the checks


def test_someone_beyond_a_bound_may_move_back_but_not_further():
    people = pd.DataFrame({"x": [15]})
    actions = [ag.Action("up", add={"x": 1}), ag.Action("down", add={"x": -1})]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions, bounds={"x": (0, 10)})
    np.testing.assert_array_equal(ag.incentives(mdp, people, 1), [[np.nan, 14]])


ONE = pd.DataFrame({"x": [0.25], "constant": [1], "grade": pd.Categorical(["low"], dtype=GRADES)})
UP = ag.Action("up", add={"x": 0.25})


def x_of(rows):
    return rows["x"]


@every_policy
def test_one_person_one_action_and_nobody(policy):
    mdp = ag.from_table(ONE, x_of, actions=[UP])
    for options in ({}, {"reach": 0.5}):
        one, none = (ag.advise(mdp, ONE.head(n), 2, policy=policy, **options) for n in (1, 0))
        assert none.empty and none.dtypes.equals(one.dtypes)
    assert ag.advise(mdp, ONE, 0, policy=policy)["plan"][0] == ()


def test_a_score_at_the_threshold_is_not_above_it():
    mdp = ag.from_table(ONE, x_of, actions=[UP])
    at, past = (ag.advise(mdp, ONE, budget, reach=0.5).iloc[0] for budget in (1, 5))
    assert at["proven"] and not at["reached"]
    assert past["reached"] and past["plan"] == ("up", "up")


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (lambda: [ag.Action("a", add={"constnt": 1})], "'a'.*Did you mean 'constant'"),
        (lambda: [ag.Action("a", set={"grade": "hihg"})], "'a'.*Did you mean 'high'"),
        (
            lambda: [ag.Action("a", add={"x": 1}, when=lambda s: s["grad"] == 1)],
            "'a'.*Did you mean 'grade'",
        ),
        (lambda: [ag.Action("a", add={"constant": 0.5})], "'a'.*whole numbers"),
        (lambda: [ag.Action("a", add={"x": "1"})], "'a'.*needs a number"),
        (lambda: [UP, UP], "'up'.*duplicate"),
        (lambda: [ag.Action("a", add={"x": 1}, chance=1.5)], "'a'.*chance"),
        (lambda: [ag.Action("a", add={"x": 1}, cost=0)], "'a'.*cost"),
        (list, "at least one action"),
    ],
)
def test_a_bad_action_is_named_before_any_query(actions, message):
    spy = Spy(x_of)
    with pytest.raises(ValueError, match=message):
        ag.from_table(ONE, spy, actions=actions())
    assert not spy.seen


@pytest.mark.parametrize("budget", [-1, np.nan, np.inf, "3", 10**9])
@pytest.mark.parametrize("call", [ag.advise, ag.incentives, ag.audit])
def test_a_bad_budget_is_an_error_before_any_query(call, budget):
    spy = Spy(x_of)
    with pytest.raises(ValueError, match="budget"):
        call(ag.from_table(ONE, spy, actions=[UP]), ONE, budget)
    assert not spy.seen


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: rows["x"] * np.nan, "NaN"),
        (lambda rows: np.ones((len(rows), 2)), r"shape \(2, 2\)"),
        (lambda rows: [1], r"each of 2 rows.*shape \(1,\)"),
        (lambda rows: ["good"] * len(rows), "not numbers"),
    ],
)
def test_a_bad_answer_says_what_came_back(model, message):
    with pytest.raises(ValueError, match=message):
        ag.advise(ag.from_table(ONE, model, actions=[UP]), ONE, 1)


def test_steps_show_each_change_and_reject_an_impossible_plan():
    mdp = ag.from_table(MIXED, mixed_model, actions=MIXED_ACTIONS)
    table = ag.steps(mdp, MIXED.head(1), ["grade", "nullable"])
    assert table["changes"].tolist() == ["", "grade: low → mid", "nullable: 1 → 3"]
    assert table["cost"].tolist() == [0, 1, 3] and np.allclose(np.diff(table["score"]), [3, 2])
    with pytest.raises(ValueError, match="'grade' is not allowed at step 3"):
        ag.steps(mdp, MIXED.head(1), ["grade"] * 3)
