"""Columns that follow from others."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from recursion import Mixed
from sklearn.linear_model import LinearRegression
from worlds import EVERY_POLICY, Spy

import agency as ag

PEOPLE = pd.DataFrame(
    {"balance": [900, 500, 1000, 250], "limit": [1000, 800, 3000, 400]}, list("pqrs")
)
PAY = ag.Action("pay", add={"balance": -100})
BOUNDS = {"balance": (0, None)}


def used(s):
    return 100 * s["balance"] / s["limit"]


def world(people=PEOPLE, model=lambda rows: -rows["used"], **options):
    options = {"actions": [PAY], "derived": {"used": used}, "bounds": BOUNDS} | options
    return ag.from_table(people, model, **options)


@pytest.mark.parametrize("seed", range(40))
def test_proofs_hold_under_a_bound_on_a_derived_column(seed):
    mixed = Mixed(seed, derived=True, max_actions=[None, 2][seed % 2])
    policy = [None, ag.Exact()][seed % 3 == 0]
    advice = ag.advise(mixed.mdp(), mixed.people, mixed.budget, reach=mixed.reach, policy=policy)
    assert advice["proven"].all()
    mixed.check(advice)


@pytest.mark.parametrize("features", [None, ["used"]], ids=["beside its sources", "alone"])
@pytest.mark.parametrize("policy", EVERY_POLICY, ids=repr)
def test_every_policy_shows_the_model_only_rows_that_agree(policy, features):
    spy = Spy(lambda rows: -rows["used"])
    advice = ag.advise(mdp := world(model=spy, features=features), PEOPLE, 2, policy=policy)
    np.testing.assert_allclose(advice["after"], -used(PEOPLE - np.outer(advice["cost"], [100, 0])))
    assert features or all(np.allclose(rows["used"], used(rows)) for rows in spy.seen)
    assert np.allclose(-ag.apply(mdp, PEOPLE, advice["plan"])["used"], advice["after"])


@pytest.mark.parametrize(
    "policy", [ag.Gradient(), ag.Lime(500), ag.Lime(500, replan=False)], ids=repr
)
def test_one_hot_columns_follow_a_category_that_the_model_does_not_see(policy):
    people = pd.DataFrame({"home": pd.Categorical(["rent", "own", "free"] * 20)})
    people = people.join(pd.get_dummies(people["home"], dtype="uint8"))
    levels = list(people["home"].cat.categories)
    spy = Spy(lambda rows: rows @ [1, 5, 0])
    mdp = ag.from_table(
        people,
        spy,
        features=levels,
        derived={level: lambda s, level=level: s["home"] == level for level in levels},
        actions=[ag.Action(level, set={"home": level}) for level in levels],
    )
    assert ag.advise(mdp, people.head(3), 1, policy=policy)["after"].tolist() == [5, 5, 5]
    assert all(
        (rows.sum(axis=1) == 1).all() and (rows.dtypes == "uint8").all() for rows in spy.seen
    )


def test_a_networks_slope_counts_what_follows():
    network = torch.nn.Linear(2, 1, bias=False).double()
    network.weight.data = torch.tensor([[0.01, -1.0]]).double()
    mdp = world(model=network, features=["balance", "used"])
    slopes, truth = (p.predicted_changes(mdp, PEOPLE) for p in (ag.Gradient(), ag.Greedy()))
    pd.testing.assert_frame_equal(slopes, truth)


def test_a_fitted_model_steps_when_and_the_audit_see_it():
    full = PEOPLE.assign(used=used)
    model = LinearRegression().fit(full[["used"]], -full["used"])
    pay = ag.Action("pay", add={"balance": -100}, when=lambda s: s["high"])
    derived = {"high": lambda s: s["used"] > 75, "used": used}
    mdp = world(full, model, actions=[pay], derived=derived)
    advice = ag.advise(mdp, PEOPLE, 5)
    assert advice["after"].tolist() == pytest.approx([-70, -62.5, -100 / 3, -62.5])
    assert ag.steps(mdp, PEOPLE[:1], ["pay"])["changes"][1] == "used: 90 → 80"
    assert ag.audit(mdp, full, 5, reach=-71).verdicts["people"].tolist() == [3, 1, 0, 0]


ROUNDED = {
    "two places": lambda values: values.round(2),
    "whole": lambda values: values.round().astype("int16"),
    "half up": lambda values: np.floor(values + 0.5),
    "cut off": lambda values: values.astype(int),
    "float32": lambda values: values.astype("float32"),
    "nullable": lambda values: values.round(1).astype("Float64"),
}


@pytest.mark.parametrize("kind", ROUNDED)
def test_a_rounded_column_needs_its_rounding_in_the_formula(kind):
    people = pd.DataFrame(
        {"balance": [900, 500, 1000, 250, 200], "limit": [1000, 800, 3000, 400, 300]}
    )
    people["used"] = ROUNDED[kind](used(people))
    if kind != "float32":
        with pytest.raises(ValueError, match=r"For \d it gives.*round it in the formula"):
            world(people)
    mdp = world(people, derived={"used": lambda s: ROUNDED[kind](used(s))})
    pd.testing.assert_frame_equal(ag.apply(mdp, people, [()] * 5), people)
    paid = people.assign(balance=people["balance"] - 100)
    expected = paid.assign(used=ROUNDED[kind](used(paid)))
    pd.testing.assert_frame_equal(ag.apply(mdp, people, [["pay"]] * 5), expected)


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False, float_format="%.6g")))


TRIPS = {
    "float32": lambda table: table.astype("float32"),
    "float32 and back": lambda table: table.astype("float32").astype(float),
    "CSV": through_csv,
    "CSV, nullable": lambda table: through_csv(table).astype("Float64"),
    "CSV, Arrow": lambda table: through_csv(table).astype("double[pyarrow]"),
}


@pytest.mark.parametrize("trip", TRIPS)
def test_the_model_gets_the_tables_own_value_until_the_formula_moves(trip):
    """`spare` is a small difference of large numbers, so it keeps few of its digits."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"balance": rng.uniform(900, 999, 200), "limit": 1000.123456, "age": 1.0})
    derived = {"used": used, "spare": lambda s: s["limit"] - s["balance"]}
    people = TRIPS[trip](people.assign(**derived))
    mdp = world(people, derived=derived, actions=[PAY, ag.Action("wait", add={"age": 1})])
    waited = ag.apply(mdp, people, [["wait"]] * 200)
    pd.testing.assert_frame_equal(waited, people.assign(age=people["age"] + 1), check_exact=True)
    paid = ag.apply(mdp, people, [["pay"]] * 200)
    pd.testing.assert_frame_equal(paid, paid.assign(**derived), check_exact=True)
    assert ag.advise(mdp, people, 1)["before"].tolist() == (-people["used"]).tolist()


def test_two_people_who_differ_only_in_the_last_digits_keep_their_own():
    people = pd.DataFrame({"balance": 1000, "limit": 3000, "used": [33.3333, 100 / 3, 33.33334]})
    mdp = world(people)
    for policy in (None, ag.Exact(), ag.Greedy()):
        advice = ag.advise(mdp, people, 1, policy=policy)
        assert advice["before"].tolist() == (-people["used"]).tolist()
        assert (advice["after"] == -30).all()
    assert (ag.advise(mdp, people.drop(columns="used"), 1)["before"] == -100 / 3).all()


def test_a_column_of_integers_is_not_rounded_unasked():
    people = pd.DataFrame({"balance": [400], "limit": [800], "used": [50]})
    with pytest.raises(ValueError, match="cannot hold.*round it in the formula.*another dtype"):
        ag.advise(world(people), people, 1)


def test_each_formula_runs_once_for_a_batch():
    calls = []
    derived = {0: lambda s: calls.append(1) or s["limit"] / 1, 1: lambda s: s[0]}
    derived |= {n: lambda s, n=n: s[n - 1] + s[n - 2] for n in range(2, 40)}
    mdp = world(derived=derived)
    states = mdp.start(PEOPLE)
    calls.clear()
    assert mdp.observe(states)[39].tolist() == (102_334_155 * PEOPLE["limit"]).tolist()
    assert len(calls) == 1


def test_values_that_only_happen_to_be_whole_are_not_rounded():
    people = pd.DataFrame({"balance": [400], "limit": [800], "used": [50.0]})
    assert ag.apply(world(people), people, [["pay"]])["used"].item() == 37.5


@pytest.mark.parametrize("wrong", [0.9, 90.02, np.nan])
def test_a_table_that_says_otherwise_is_an_error_with_the_count(wrong):
    stale = PEOPLE.assign(used=used)
    mdp, stale.loc["p", "used"] = world(stale), wrong
    for call in (lambda: world(stale), lambda: ag.advise(mdp, stale, 1)):
        with pytest.raises(ValueError, match="'used'.*for 1 of 4 people. For p it gives 90"):
            call()


def test_the_count_is_of_the_whole_table():
    people = pd.concat([PEOPLE.assign(used=used)] * 1000).assign(balance=900)
    with pytest.raises(ValueError, match="for 3,000 of 4,000 people"):
        world(people)


@pytest.mark.parametrize("policy", [None, ag.Exact()])
def test_a_bound_on_it_differs_by_person_though_they_share_their_balance(policy):
    people = pd.DataFrame({"balance": 0, "limit": [1000, 700, 300]})
    spend = ag.Action("spend", add={"balance": 10})
    options = {
        "derived": {"used": lambda s: s["balance"] / s["limit"] * 3},
        "bounds": {"used": (0, 0.3)},
    }
    mdp = world(people, lambda rows: rows["balance"], actions=[spend], **options)
    assert ag.advise(mdp, people, 20, policy=policy)["after"].tolist() == [100, 70, 30]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": [ag.Action("a", add={"used": -1})]}, "'a'.*'used' is derived"),
        ({"derived": {"used": lambda s: s["balance"] / s["balance"].max()}}, "'used'.*alone"),
        ({"derived": {"used": lambda s: s["balance"].rank()}}, "'used'.*alone"),
        ({"derived": {"used": lambda s: used(PEOPLE)}}, "'used'.*alone"),
        ({"derived": {"used": lambda s: s["balanse"]}}, "'used'.*Did you mean 'balance'"),
        ({"derived": {"used": lambda s: s["b"], "b": lambda s: s["used"]}}, "follows from itself"),
        ({"derived": {"limit": lambda s: s["limit"]}}, "follows from itself"),
        ({"derived": {"used": 3}}, "derived must be a dict"),
    ],
)
def test_a_mistake_is_named_before_any_query(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        world(model=lambda rows: 1 / 0, **options)


def test_the_mdp_can_go_to_another_process_and_nobody_is_no_problem():
    mdp = pickle.loads(pickle.dumps(world(model=used, bounds={"used": (50, None)})))
    assert ag.advise(mdp, PEOPLE, 9, reach=0)["reached"].all()
    assert ag.advise(mdp, PEOPLE.head(0), 1).empty
