"""Actions do what they say, for this person, whoever else is in the table."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import agency as ag

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def moved(people, action, **options):
    """The table after everyone has tried `action`, and who was allowed to."""
    mdp = ag.from_table(people, len, actions=[action], **options)
    states = mdp.start(people)
    allowed = mdp.allowed(states, action.name)
    states[allowed] = mdp.transition(states[allowed], action.name)
    return mdp.observe(states), allowed.tolist()


BANDS = pd.DataFrame({"band": [1, 2, 0], "pay": 0, "due": pd.Timestamp("2025-01-01")})
RISES = pd.Series([10, 20, 30])


@pytest.mark.parametrize(
    "rise",
    [
        lambda s: RISES.loc[s["band"]],
        lambda s: RISES.rename_axis("band").reindex(s["band"]),
        lambda s: RISES.set_axis(list("abc")).iloc[s["band"]],
        lambda s: (10 * s["band"] + 10).sort_values(),
        lambda s: (10 * s["band"] + 10).sort_values().rename_axis("row"),
    ],
    ids=["look-up", "named look-up", "text labels", "sorted", "sorted and named"],
)
def test_each_value_of_a_function_goes_to_its_row(rise):
    changes = {"pay": rise, "due": lambda s: pd.to_timedelta(rise(s), "D")}
    after, allowed = moved(BANDS, ag.Action("a", add=changes, when=lambda s: rise(s) < 30))
    assert allowed == [True, False, True]
    assert after["pay"].tolist() == [20, 0, 10] and after["due"].dt.day.tolist() == [21, 1, 11]


DAYS = pd.to_datetime(["2025-03-01", "2025-04-01"])


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    ("values", "dtype", "second"),
    [
        ([False, True], bool, 1),
        ([True, False], "boolean", 0.0),
        ([False, True], object, 1),
        ([False, True], "category", 1),
        ([0, 1], "uint8", True),
        ([0, 1], "Int64", np.True_),
        ([1, 0], float, False),
        ([0, 1], "category", True),
        ([0, 2], "category", 2.0),
        ([0, 2.5], float, Decimal("2.5")),
        ([0, 0.1], "float32", np.float32(0.1)),
        (DAYS, None, "2025-04-01"),
        (DAYS, None, date(2025, 4, 1)),
        (DAYS, None, datetime(2025, 4, 1)),
        (DAYS.tz_localize("UTC"), None, pd.Timestamp("2025-04-01 09:00", tz="Asia/Tokyo")),
        (pd.to_timedelta([1, 2], "D"), None, "48h"),
    ],
    ids=str,
)
def test_a_value_may_be_spelled_in_any_equal_way(values, dtype, second, as_function):
    people = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    value = (lambda s: [second] * len(s)) if as_function else second
    after, allowed = moved(people, ag.Action("a", set={"x": value}))
    pd.testing.assert_frame_equal(after, people.iloc[[1, 1]].reset_index(drop=True))
    assert allowed == [True, False]


@pytest.mark.parametrize(
    ("values", "value", "message"),
    [
        ([True, False], 2, "unknown level 2"),
        ([True, False], lambda s: 2, "2 is not one of"),
        (DAYS, 5, "cannot hold the number 5"),
    ],
)
def test_a_value_that_the_column_cannot_hold_is_named(values, value, message):
    with pytest.raises(ValueError, match=f"Action 'a'.*{message}"):
        moved(pd.DataFrame({"x": values}), ag.Action("a", set={"x": value}))


SHIFT = ag.Action("shift", set={"may": lambda s: s["june"], "april": lambda s: s.may})


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1.5, 2.5], float),
        ([1.5, 2.5], "float32"),
        ([1, 2], "Int64"),
        ([True, False], "boolean"),
        (["late", "paid"], "string"),
        (["late", "paid"], pd.CategoricalDtype(["late", "paid"], ordered=True)),
        (list(DAYS), DAYS.dtype),
    ],
    ids=str,
)
def test_a_missing_value_is_copied_like_any_other_value(values, dtype):
    first, second = values
    history = {"june": [first, None], "may": [None, second], "april": [second, first]}
    people = pd.DataFrame(history, dtype=dtype)
    after, allowed = moved(people, SHIFT)
    assert allowed == [True, True]
    pd.testing.assert_frame_equal(after, people.assign(may=people["june"], april=people["may"]))


def test_a_function_with_no_answer_for_someone_does_not_apply_to_them():
    people = pd.DataFrame({"job": ["junior", "senior"]})
    promote = ag.Action("promote", set={"job": lambda s: s["job"].map({"junior": "senior"})})
    after, allowed = moved(people, promote)
    assert allowed == [True, False] and after["job"].tolist() == ["senior", "senior"]


@pytest.mark.parametrize("value", [1, True])
def test_a_constant_missing_value_needs_a_dtype_that_holds_it(value):
    people, clear = pd.DataFrame({"x": [value]}), ag.Action("clear", set={"x": None})
    assert moved(people.convert_dtypes(), clear)[0]["x"].isna().all()
    with pytest.raises(ValueError, match="'clear'.*cannot hold a missing value"):
        moved(people, clear)


def x_of(rows):
    return rows["x"]


@pytest.mark.parametrize("outlier", [1e9, -1e13, 1e300, np.inf, 1e-300])
@pytest.mark.parametrize("step", [0.07, 25, lambda s: s["x"] / 30], ids=["cents", "25", "share"])
def test_someone_elses_outlier_changes_no_digit(step, outlier):
    people, rise = pd.DataFrame({"x": [100 / 3, outlier]}), ag.Action("rise", add={"x": step})
    alone, beside = (
        ag.advise(
            ag.from_table(table, x_of, actions=[rise], bounds={"x": (0, 120)}), people.head(1), 3
        )["after"].item()
        for table in (people.head(1), people)
    )
    expected = 100 / 3 * (31 / 30) ** 3 if callable(step) else 100 / 3 + 3 * step
    assert alone == beside == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("start", "step"), [(1e15, 1), (1e13, 0.25), (3e-305, 1e-305), (1e300, 1e299), (0, 1e-20)]
)
def test_a_step_is_not_rounded_away_at_any_scale(start, step):
    for value in (step, lambda s: step):
        after, _ = moved(pd.DataFrame({"x": [start, 7.0]}), ag.Action("a", add={"x": value}))
        assert after["x"][0] - start == pytest.approx(step, rel=1e-9, abs=0)


def test_a_value_that_passes_a_power_of_ten_and_returns_is_one_state():
    people = pd.DataFrame({"x": [9 + 2**0.5 / 2, 50]})
    actions = [ag.Action("up", add={"x": 0.7}), ag.Action("down", add={"x": -0.7})]
    mdp = ag.from_table(people, x_of, actions=actions)
    over, under = (
        mdp.transition(mdp.transition(mdp.start(people), first), second)
        for first, second in [("up", "down"), ("down", "up")]
    )
    assert over.tolist() == under.tolist()


RANDOM = np.random.default_rng(0)
MONTHS = pd.Series(pd.to_datetime(["2025-01-10", "2025-03-10", "2025-06-10", None]))
QUANTITIES = {
    "date": (MONTHS, pd.DateOffset(months=1), "2025-03-31"),
    "zoned": (MONTHS.dt.tz_localize("Europe/Oslo"), pd.Timedelta(days=30), "2025-03-31"),
    "datetime.date": (MONTHS.dt.date, timedelta(days=30), date(2025, 3, 31)),
    "period": (MONTHS.dt.to_period("M"), 1, "2025-03"),
    "duration": (MONTHS - MONTHS[0], np.timedelta64(30, "D"), timedelta(days=70)),
    "Decimal": (pd.Series([*map(Decimal, ["0.10", "0.25", "9"]), None]), Decimal("0.2"), 0.3),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_dates_durations_and_decimals_take_steps_and_bounds(kind):
    values, step, top = QUANTITIES[kind]
    people = pd.DataFrame({"x": values})
    after, allowed = moved(people, ag.Action("on", add={"x": step}), bounds={"x": (None, top)})
    assert allowed == [True, False, False, False]
    assert after["x"][0] == values[0] + step and after["x"].dtype == values.dtype
    back = ag.Action("back", add={"x": -step})
    assert moved(people, back, bounds={"x": (None, top)})[1] == [True, True, True, False]
    assert moved(people, back, bounds={"x": (top, None)})[1] == [False, False, True, False]


def test_a_float_step_keeps_decimals_exact():
    people = pd.DataFrame({"x": [Decimal("12345678901234567.89")]})
    after, _ = moved(people, ag.Action("fee", add={"x": 0.1}))
    assert after["x"].tolist() == [Decimal("12345678901234567.99")]


def test_dates_in_the_wrong_order_are_no_bounds():
    bounds = {"x": ("2026-01-01", "2025-01-10")}
    with pytest.raises(ValueError, match="low is above high"):
        moved(pd.DataFrame({"x": MONTHS}), ag.Action("a", set={"x": None}), bounds=bounds)


@pytest.mark.parametrize(
    "options",
    [
        {"set": {"x": lambda s: s["x"].max()}},
        {"add": {"x": 1}, "when": lambda s: s["x"] < s["x"].mean()},
        {"add": {"x": lambda s: s["x"].groupby(s["id"]).sum()}},
        {"add": {"x": lambda s: RANDOM.random(len(s))}},
    ],
    ids=["largest", "below the mean", "grouped", "random"],
)
def test_an_action_that_depends_on_other_people_is_an_error(options):
    people = pd.DataFrame({"x": [4.0, 1, 2], "id": [30, 10, 20]})
    with pytest.raises(ValueError, match="'a' treats a person differently alone"):
        ag.from_table(people, x_of, actions=[ag.Action("a", **options)])


@pytest.mark.parametrize(
    ("x", "options"),
    [
        ([9] * 50 + [0], {"add": {"x": 1}, "when": lambda s: s["x"] < s["x"].mean()}),
        ([0] * 99 + [5], {"set": {"x": lambda s: (s["x"] + 1).clip(upper=s["x"].median() + 3)}}),
        ([0], {"add": {"x": lambda s: 1 + s["x"].mean()}}),
        ([0, 1], {"add": {"x": 1}, "chance": lambda s: s["x"].rank() / len(s)}),
    ],
    ids=["one below the mean", "one outlier", "a lone person", "ranked odds"],
)
def test_reading_others_is_found_where_the_first_people_do_not_show_it(x, options):
    with pytest.raises(ValueError, match="'a' treats a person differently alone"):
        ag.from_table(
            pd.DataFrame({"x": x}, dtype=float), x_of, actions=[ag.Action("a", **options)]
        )


@pytest.mark.parametrize(
    "change",
    [
        {"transition": lambda states, action: states + states.mean(axis=0) + 1},
        {"transition": lambda states, action: states + RANDOM.random(states.shape)},
        {"allowed": lambda states, action: states[:, 0] <= states[:, 0].mean()},
    ],
    ids=["mean", "random", "allowed"],
)
def test_a_general_mdp_may_not_read_others_either(change):
    people = pd.DataFrame({"x": [0.0]})
    walk = ag.MDP(
        actions=["a"],
        start=lambda table: table.to_numpy(),
        transition=lambda states, action: states + 1,
        observe=lambda states: pd.DataFrame({"x": states[:, 0]}),
        decision=x_of,
    )
    with pytest.raises(ValueError, match="'a' treats a person differently alone"):
        ag.advise(replace(walk, **change), people, 2)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA], ids=str)
def test_an_object_column_keeps_its_own_kind_of_missing_value(gap):
    people = pd.DataFrame({"job": pd.Series(["clerk", gap], dtype=object)})
    after, _ = moved(people, ag.Action("a", set={"job": "clerk"}, when=lambda s: False))
    assert after["job"][1] is gap


def test_a_whole_number_stops_where_floats_can_no_longer_hold_it():
    people = pd.DataFrame({"x": [2**53 - 3, 2**53 - 1]})
    after, allowed = moved(people, ag.Action("a", add={"x": 2}))
    assert allowed == [True, False] and after["x"].tolist() == [2**53 - 1] * 2


@pytest.mark.parametrize(
    "step", [lambda s: np.vectorize(max)(s["x"], 1), lambda s: s.apply(lambda r: r.x * 1, axis=1)]
)
def test_a_function_that_needs_rows_may_apply_to_nobody(step):
    people = pd.DataFrame({"x": [1, 9]})
    double = ag.Action("double", add={"x": step}, when=lambda s: s["x"] < 4)
    mdp = ag.from_table(people, x_of, actions=[double])
    assert ag.advise(mdp, people, 5)["after"].tolist() == [4, 9]


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (98765432.15, 98765431.05, "98765432.15 → 98765431.05"),
        (1 / 3, 2 / 3, "0.3333333 → 0.6666666666666666"),
        (1.00000001, 1.00000002, "1.00000001 → 1.00000002"),
        ("1", 1, "'1' → 1"),
    ],
)
def test_steps_shows_a_change_whole(old, new, shown):
    people = pd.DataFrame({"x": [old, new]})
    mdp = ag.from_table(
        people, lambda rows: [0] * len(rows), actions=[ag.Action("a", set={"x": new})]
    )
    assert ag.steps(mdp, people.head(1), ["a"])["changes"][1] == f"x: {shown}"


@pytest.mark.parametrize(
    "dtype", ["int8", "int16", "uint8", "uint64", "Int8", "UInt32", "int8[pyarrow]"]
)
@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        (lambda s: s["n"] * s["n"] * s["n"], 10**6),
        (lambda s: s.n - 101, -1),
        (lambda s: s[["n"]].pow(5).sum(axis=1), 10**10),
        (lambda s: s["grade"].cat.codes * 100, 200),
    ],
)
def test_a_formula_does_not_wrap_around(dtype, formula, truth):
    grade = pd.Categorical(["c"], list("abc"))
    people = pd.DataFrame({"n": pd.array([100], dtype), "grade": grade, "x": 0.0})
    after, _ = moved(people, ag.Action("a", set={"x": formula}, add={"n": 1}))
    assert after["x"].item() == truth and after.dtypes.equals(people.dtypes)


@pytest.mark.parametrize(
    "cost",
    [lambda s: s["pay"] / 10, RISES, RISES.to_numpy(), RISES.tolist()],
    ids=["function", "Series", "array", "list"],
)
def test_a_cost_for_each_person_points_to_the_recipe(cost):
    with pytest.raises(ValueError, match="one number for everyone") as caught:
        ag.Action("a", add={"pay": 1}, cost=cost)
    assert 'see "Costs that differ by person" in docs/recipes.md' in str(caught.value)


@pytest.mark.parametrize("cost", [0, -1, "1", None, np.nan])
def test_any_other_bad_cost_does_not_mention_the_recipe(cost):
    with pytest.raises(ValueError, match="cost must be a positive number") as caught:
        ag.Action("a", add={"pay": 1}, cost=cost)
    assert "recipes" not in str(caught.value)
