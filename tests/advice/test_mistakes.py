"""A slip gives the right result, or a message that names its cause."""

import ast
import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import LinearSVC

import agency as ag
from agency import plots

PEOPLE = pd.DataFrame({"x": [0.0, 1, 2, 3], "z": [1.0, 0, 1, 0]})
UP = ag.Action("up", add={"x": 1})
MDP = ag.from_table(PEOPLE, lambda rows: rows["x"], actions=[UP])


def scaled(factor):
    def score(rows):
        return factor * rows["x"]

    return score


@pytest.mark.parametrize("fn", [LinearRegression().fit(PEOPLE, PEOPLE["x"]).predict, scaled(2)])
def test_a_name_that_many_models_share_cannot_name_a_cache(fn, tmp_path):
    with pytest.raises(ValueError, match="pass name="):
        ag.BlackBox(fn, cache=tmp_path / "answers.sqlite")


def test_scores_follow_their_labels_when_a_model_sorts_its_rows():
    box = ag.BlackBox(lambda rows: rows.sort_values("x", ascending=False)["x"])
    assert box(PEOPLE).tolist() == [0, 1, 2, 3]
    by_id = ag.BlackBox(lambda rows: rows.set_index("id")["x"])
    assert by_id(PEOPLE.assign(id=[3, 2, 1, 0])).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "options",
    [
        {"add": {"x": 1}, "when": lambda s: PEOPLE["z"] > 0},
        {"set": {"x": lambda s: s["x"] + PEOPLE["z"]}},
    ],
)
def test_an_action_that_reads_the_outer_table_is_refused(options):
    with pytest.raises(ValueError, match="'slip'.*not from your own table"):
        ag.from_table(PEOPLE, scaled(1), actions=[ag.Action("slip", **options)])


@pytest.mark.parametrize("wrap", [lambda fn: fn, ag.BlackBox])
def test_a_method_sees_the_columns_that_its_estimator_was_fitted_on(wrap):
    model = LinearSVC().fit(PEOPLE, [0, 0, 1, 1])
    people = PEOPLE.assign(name=list("abcd"))
    mdp = ag.from_table(people, wrap(model.decision_function), actions=[UP])
    np.testing.assert_allclose(ag.advise(mdp, people, 1)["before"], model.decision_function(PEOPLE))


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize("step", [{"add": {"x": 0.1}}, {"set": {"x": lambda s: s["x"] + 0.1}}])
def test_tenths_land_on_a_bound_taken_from_the_table(dtype, step):
    people = pd.DataFrame({"x": [0.1, 0.2, 0.7, 0.3]}, dtype=dtype)
    for top in people["x"].to_numpy()[2:]:
        mdp = ag.from_table(
            people, scaled(1), actions=[ag.Action("up", **step)], bounds={"x": (None, top)}
        )
        assert ag.advise(mdp, people.head(2), 9)["after"].tolist() == [top, top]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ag.advise(LinearSVC(), PEOPLE, 2), "Make one with from_table"),
        (lambda: ag.audit(LinearSVC(), PEOPLE, 2), "Make one with from_table"),
        (lambda: ag.advise(MDP, PEOPLE.to_numpy(), 2), "from pandas, not numpy.ndarray"),
        (lambda: ag.audit(MDP, PEOPLE, 2, by=pd.cut(PEOPLE["x"], 2)), "by takes column names"),
        (lambda: ag.audit(MDP, PEOPLE, 2, models=[scaled(1)]), "map names to models"),
        (lambda: ag.summarize(ag.advise(MDP, PEOPLE, 1)), "the table from compare"),
        (lambda: ag.advise(replace(MDP, observe=np.copy), PEOPLE, 1), "observe must return"),
        (lambda: ag.advise(replace(MDP, allowed=lambda *_: None), PEOPLE, 1), "allowed must"),
        (lambda: ag.advise(replace(MDP, end=lambda _: None), PEOPLE, 1), "end must"),
    ],
)
def test_the_message_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_polars_frame_is_sent_to_pandas():
    people = polars.DataFrame(PEOPLE.to_dict("list"))
    message = r"from pandas, not polars\.DataFrame\. Use people\.to_pandas\(\)"
    with pytest.raises(TypeError, match=message):
        ag.from_table(people, scaled(1), actions=[UP])
    with pytest.raises(TypeError, match=message):
        ag.advise(MDP, people, 1)


def test_a_plan_may_be_one_name():
    assert ag.steps(MDP, PEOPLE.head(1), "up")["score"].tolist() == [0, 1]


@pytest.mark.parametrize("value", ["False", None, -1])
def test_a_switch_takes_only_true_or_false(value):
    for settings, name in [(MDP, "maximize"), (MDP, "can_stop"), (ag.Lime(), "replan")]:
        with pytest.raises(ValueError, match=f"{name} must be True or False"):
            replace(settings, **{name: value})


@pytest.mark.parametrize(("value", "steps"), [(0, 0), (np.False_, 0), (1, 1), (np.True_, 1)])
def test_zero_and_one_are_switches_too(value, steps):
    assert (ag.advise(replace(MDP, maximize=value), PEOPLE, 1)["cost"] == steps).all()


@pytest.mark.parametrize("whole", [float, np.float32, Decimal])
def test_whole_numbers_may_come_back_from_a_file_in_any_type(whole):
    people = pd.DataFrame({"debt": [1000]})
    pay = ag.Action("pay", add={"debt": -1}, up_to=whole(900), unit="dollars")
    ask = ag.Action("ask", add={"debt": -5}, tries=whole(2))
    mdp = ag.from_table(people, lambda r: -r["debt"], actions=[pay, ask], max_actions=whole(2))
    plan = [["pay", whole(500)], "ask"]
    assert ag.assess(mdp, people, [plan]).iloc[0].tolist() == [True, -1000, -495, 501]
    assert ag.describe(mdp, people, [plan])[0].startswith("Pay 500 dollars")
    assert ag.steps(mdp, people, plan)["amount"][1] == 500
    assert not ag.assess(mdp, people, [[("pay", whole(0.5))]])["allowed"][0]


def test_plans_that_were_saved_as_text_get_a_cure_that_works():
    people = pd.DataFrame({"debt": [1000]})
    mdp = ag.from_table(
        people, lambda r: -r["debt"], actions=[ag.Action("pay", add={"debt": -1}, up_to=9)]
    )
    saved = pd.read_csv(io.StringIO(ag.advise(mdp, people, 5).to_csv()))
    with pytest.raises(ValueError, match="ast.literal_eval"):
        ag.assess(mdp, people, saved)
    assert ag.assess(mdp, people, saved["plan"].map(ast.literal_eval))["after"][0] == -995


COLUMN = pd.Series(np.arange(40) + 98_765)
SAVERS = pd.DataFrame({"x": np.zeros(40)})


def savers(bounds=None, maximize=True, **terms):
    action = ag.Action("save", **{"add": {"x": 1}} | terms)
    return ag.from_table(SAVERS, len, actions=[action], bounds=bounds, maximize=maximize)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda column: savers(cost=column),
        lambda column: savers(chance=column),
        lambda column: savers(tries=column),
        lambda column: savers(up_to=column),
        lambda column: savers(add={"x": column}),
        lambda column: savers(add={}, set={"x": column}),
        lambda column: savers(bounds={"x": (0, column)}),
        lambda column: savers(maximize=column),
        lambda column: ag.advise(savers(), SAVERS, column),
        lambda column: ag.advise(savers(), SAVERS, 1, reach=column),
        lambda column: ag.advise(savers(), SAVERS, 1, seed=column),
        lambda column: ag.audit(savers(), SAVERS, column),
        lambda column: ag.assess(savers(), SAVERS, [()] * 40, reach=column),
    ],
)
@pytest.mark.parametrize("column", [COLUMN, COLUMN.to_numpy()], ids=["Series", "array"])
def test_an_error_names_a_column_and_never_prints_it(mistake, column):
    with pytest.raises((TypeError, ValueError), match=r"a whole \w+ of length 40") as caught:
        mistake(column)
    assert "987" not in str(caught.value)


GREEDY = {"greedy": ag.Greedy()}
PER_PERSON = pytest.mark.parametrize(
    ("value", "name"),
    [
        (COLUMN, "a whole Series of length 40"),
        (COLUMN.to_numpy(), "a whole ndarray of length 40"),
        (lambda rows: rows["x"], "a function"),
        (COLUMN.get, "a function"),  # its repr prints the column
    ],
    ids=["Series", "array", "function", "method"],
)


def assert_points_to_recipe(call, value, name, recipe):
    with pytest.raises(ValueError, match=f"one number for everyone, not {name}") as caught:
        call(value)
    assert f'see "{recipe}" in docs/recipes.md' in str(caught.value)
    assert "987" not in str(caught.value)


@PER_PERSON
@pytest.mark.parametrize(
    "call",
    [
        lambda budget: ag.advise(MDP, PEOPLE, budget),
        lambda budget: ag.incentives(MDP, PEOPLE, budget),
        lambda budget: ag.compare(MDP, PEOPLE, GREEDY, [1, budget]),
        lambda budget: ag.alternatives(MDP, PEOPLE, budget, reach=2),
        lambda budget: ag.audit(MDP, PEOPLE, budget),
        lambda budget: plots.what_if(MDP, PEOPLE.head(1), budget),
        lambda budget: plots.what_if(MDP, PEOPLE.head(1), budget, plan=["up"]),
    ],
)
def test_a_budget_for_each_person_points_to_the_recipe(call, value, name):
    assert_points_to_recipe(call, value, name, "Costs that differ by person")


def test_a_function_in_place_of_the_list_of_budgets_points_to_the_recipe():
    with pytest.raises(ValueError, match="Costs that differ by person"):
        ag.compare(MDP, PEOPLE, GREEDY, lambda rows: rows["x"])


@PER_PERSON
@pytest.mark.parametrize(
    "call",
    [
        lambda reach: ag.advise(MDP, PEOPLE, 1, reach=reach),
        lambda reach: ag.compare(MDP, PEOPLE, GREEDY, [1], reach=reach),
        lambda reach: ag.alternatives(MDP, PEOPLE, 1, reach=reach),
        lambda reach: ag.assess(MDP, PEOPLE, [()] * 4, reach=reach),
        lambda reach: ag.audit(MDP, PEOPLE, 1, reach=reach),
        lambda reach: plots.what_if(MDP, PEOPLE.head(1), 1, reach=reach),
        lambda reach: plots.plan(ag.steps(MDP, PEOPLE.head(1), ["up"]), reach=reach),
    ],
)
def test_a_threshold_for_each_person_points_to_the_recipe(call, value, name):
    assert_points_to_recipe(call, value, name, "Thresholds that differ by person")
