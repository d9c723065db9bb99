"""A model that gives one row different scores is an error, and one that only rounds is not."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from worlds import Spy

import agency as ag
from agency.studies import toys

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(100, 20))).add_prefix("x")
UP = ag.Action("up", add={"x0": 1})


def advise(model, people):
    people = ROWS.head(people)
    return ag.advise(ag.from_table(people, model, actions=[UP]), people, 2)


def network(dropout):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(20, 512), torch.nn.Dropout(dropout), torch.nn.Linear(512, 1)]
    module = torch.nn.Sequential(*layers).requires_grad_(False)
    return lambda rows: module(torch.tensor(rows.to_numpy(np.float32))).numpy()


RANDOM = {
    "noise": lambda rows: 700 + RNG.normal(size=len(rows)),
    "coin": lambda rows: RNG.integers(0, 2, len(rows)),
    "drift": lambda rows: rows["x0"] + RNG.random(),
    "reseeded": lambda rows: np.random.default_rng(0).random(len(rows)),
    "dropout": network(0.1),
}
BOXINGS = {
    "plain": lambda model: model,
    "boxed": ag.BlackBox,
    "boxed inside a function": lambda model: partial(lambda box, r: -box(r), ag.BlackBox(model)),
}


@pytest.mark.parametrize("people", [1, 100])
@pytest.mark.parametrize("kind", RANDOM)
@pytest.mark.parametrize("boxing", BOXINGS)
def test_a_random_model_is_an_error(kind, people, boxing):
    model = BOXINGS[boxing](RANDOM[kind])
    for _ in range(2):
        with pytest.raises(ValueError, match="same row"):
            advise(model, people)


def test_a_box_that_has_answered_everything_already_is_checked():
    box = ag.BlackBox(RANDOM["noise"])
    box(pd.concat(ROWS.assign(x0=ROWS["x0"] + step) for step in range(3)))
    with pytest.raises(ValueError, match="same row"):
        advise(box, 100)


@pytest.mark.parametrize("kind", ["noise", "batch"])
def test_a_search_that_begins_with_a_lone_row_is_checked(kind):
    model = RANDOM.get(kind, lambda rows: rows["x0"] - rows["x0"].mean())
    actions = [UP, ag.Action("leap", add={"x0": 5})]
    with pytest.raises(ValueError, match="same row"):
        ag.advise(ag.from_table(ROWS, model, actions=actions), ROWS.head(1), 2, reach=999)


@pytest.mark.parametrize("people", [1, 100])
def test_a_model_that_compares_a_row_with_its_batch_is_an_error(people):
    with pytest.raises(ValueError, match="same row"):
        advise(lambda rows: rows["x0"] - rows["x0"].mean(), people)


STEADY = {
    "float32": network(0),
    "last bit": lambda rows: np.float32(1e9) * np.float32(1 + 1e-7 * (len(rows) > 16)) + rows["x0"],
    "sorts": lambda rows: rows["x0"].sort_values(),
    "edits its rows": lambda rows: rows.pop("x0"),
}


@pytest.mark.parametrize("people", [1, 100])
@pytest.mark.parametrize("kind", STEADY)
def test_other_models_are_accepted(kind, people):
    assert advise(STEADY[kind], people)["proven"].all()


def test_a_decision_given_straight_to_an_mdp_is_checked_too():
    mdp = replace(toys.line(), decision=RANDOM["noise"])
    with pytest.raises(ValueError, match="same row"):
        ag.incentives(mdp, toys.LINE_START, 2)


def test_a_model_that_reuses_its_buffer_is_read_rightly():
    buffer = np.empty(1000)
    advice = advise(lambda rows: np.negative(rows["x1"].to_numpy(), out=buffer[: len(rows)]), 100)
    assert advice["before"].tolist() == (-ROWS["x1"]).tolist()


def test_each_check_is_a_call_or_two_about_rows_that_are_counted_already():
    advice = advise(spy := Spy(lambda rows: rows["x0"]), 100)
    assert list(map(len, spy.seen[1:3])) == [15, 1]  # a mixed batch, and a lone row
    assert len(spy.seen[-1]) == 16  # the first and last rows of the 8 largest promises
    assert len(pd.concat(spy.seen).drop_duplicates()) == spy.rows - 32 == advice["queries"].sum()


def test_the_check_keeps_to_a_models_batch_size():
    spy = Spy(lambda rows: rows["x0"])
    spy.batch_size = 4
    advise(spy, 100)
    assert max(map(len, spy.seen)) == 4


@pytest.mark.parametrize("inside_a_function", [False, True])
@pytest.mark.parametrize(("limit", "again"), [(None, 8 + 16), (308, 8)])
def test_a_black_box_is_checked_once_and_less_under_a_limit(inside_a_function, limit, again):
    box = ag.BlackBox(spy := Spy(lambda rows: rows["x0"]), max_queries=limit)
    for _ in range(2):
        advice = advise((lambda rows: 2 * box(rows)) if inside_a_function else box, 100)
    assert spy.rows == box.queries == advice["queries"].sum() + again == 300 + again


def sometimes(seed, share):
    """A few people may claim a credit, and whether they do depends on their place in the batch."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"x0": rng.integers(0, 50, 100), "x1": rng.integers(0, 50, 100)})
    people["may claim"] = np.isin(range(100), rng.choice(100, 3))

    def model(rows):
        claims = np.random.default_rng(1).random(len(rows)) < share
        return rows["x0"] + rows["x1"] + 50 * rows["may claim"] * claims

    return people, model


CALLS = {
    "advise": ag.advise,
    "reach": partial(ag.advise, reach=99),
    "search": partial(ag.advise, policy=ag.MCTS(prove=False)),
    "incentives": ag.incentives,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("boxing", ["plain", "boxed", "hidden"])
def test_noise_for_a_few_people_shows_in_the_largest_promises(seed, call, boxing):
    people, model = sometimes(seed, share=0.1)
    box = ag.BlackBox(model)
    model = {"plain": model, "boxed": box, "hidden": lambda rows: box(rows)}[boxing]
    mdp = ag.from_table(people, model, actions=[UP, ag.Action("on", add={"x1": 1})])
    for _ in range(2):
        with pytest.raises(ValueError, match="same row"):
            CALLS[call](mdp, people, 6)


def test_an_unlucky_start_is_no_gain_either():
    def model(rows):
        is_first_time = ~rows["x1"].isin(seen) & (rows["x0"] == ROWS["x0"][77])
        seen.update(rows["x1"])
        return rows["x0"] - 50 * is_first_time

    seen = set()
    with pytest.raises(ValueError, match="same row"):
        advise(model, 100)


def last_bit_by_batch(rows):
    """Only `debt` has weight. The last bit changes with the row's place, as in a matrix product."""
    scores = (1 / (1 + rows["debt"] / 30)).to_numpy("float32")
    return np.where(np.arange(len(rows)) % 3 == 1, np.nextafter(scores, np.float32(2)), scores)


@pytest.mark.parametrize(
    "terms", [{}, {"cost": 0.7}, {"chance": 0.5}, {"up_to": 10**6, "cost": 1e-5}], ids=str
)
@pytest.mark.parametrize(
    "policy",
    [None, ag.MCTS(prove=False), ag.Greedy(), ag.Curves(), ag.Gradient(), ag.Beam()],
    ids=repr,
)
def test_the_last_bit_of_a_float32_is_no_gain(policy, terms):
    people = pd.DataFrame({"debt": np.arange(40.0, 50), "age": 30.0})
    actions = [ag.Action("wait", add={"age": 1}, **terms), ag.Action("pay", add={"debt": -30})]
    mdp = ag.from_table(people, last_bit_by_batch, actions=actions, bounds={"debt": (0, None)})
    assert set(ag.advise(mdp, people, 4, policy=policy)["plan"]) == {("pay",)}


def test_an_audit_finds_no_help_in_the_last_bit():
    people = pd.DataFrame({"debt": np.arange(40.0, 50), "age": 30.0})
    mdp = ag.from_table(people, last_bit_by_batch, actions=[ag.Action("wait", add={"age": 1})])
    assert ag.audit(mdp, people, 3, lime_people=0).actions["never"].item()


@pytest.mark.parametrize(
    ("dtype", "start", "step"),
    [("float32", 8e6, 1), ("float32", 1e6, 0.25), ("float64", 0.3, 1e-9)],
)
def test_a_gain_that_is_no_rounding_counts_however_small(dtype, start, step):
    people = pd.DataFrame({"x": [start]})
    up = ag.Action("up", add={"x": step})
    mdp = ag.from_table(people, lambda rows: rows["x"].astype(dtype), actions=[up])
    assert ag.advise(mdp, people, 3)["plan"][0] == ("up",) * 3
