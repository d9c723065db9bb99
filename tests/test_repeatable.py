"""A model that gives one row different scores is noticed, and one that only rounds is not."""

from dataclasses import replace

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


@pytest.mark.parametrize("people", [1, 100])
@pytest.mark.parametrize("kind", RANDOM)
def test_a_random_model_is_noticed(kind, people):
    with pytest.warns(UserWarning, match="same row"):
        advise(RANDOM[kind], people)


@pytest.mark.parametrize("people", [1, 100])
def test_a_model_that_compares_a_row_with_its_batch_is_noticed(people):
    with pytest.warns(UserWarning, match="same row"):
        advise(lambda rows: rows["x0"] - rows["x0"].mean(), people)


STEADY = {
    "float32": network(0),
    "last bit": lambda rows: np.float32(1e9) * np.float32(1 + 1e-7 * (len(rows) > 16)) + rows["x0"],
    "sorts": lambda rows: rows["x0"].sort_values(),
    "edits its rows": lambda rows: rows.pop("x0"),
}


@pytest.mark.parametrize("people", [1, 100])
@pytest.mark.parametrize("kind", STEADY)
def test_other_models_get_no_warning(recwarn, kind, people):
    assert advise(STEADY[kind], people)["proven"].all()
    assert not [warning for warning in recwarn if warning.category is UserWarning]


def test_a_decision_given_straight_to_an_mdp_is_checked_too():
    mdp = replace(toys.line(), decision=RANDOM["noise"])
    with pytest.warns(UserWarning, match="same row"):
        ag.incentives(mdp, toys.LINE_START, 2)


def test_a_model_that_reuses_its_buffer_is_read_rightly():
    buffer = np.empty(1000)
    advice = advise(lambda rows: np.negative(rows["x1"].to_numpy(), out=buffer[: len(rows)]), 100)
    assert advice["before"].tolist() == (-ROWS["x1"]).tolist()


def test_the_check_is_one_call_about_rows_that_are_counted_already():
    advice = advise(spy := Spy(lambda rows: rows["x0"]), 100)
    assert len(spy.seen[1]) == 16
    assert len(pd.concat(spy.seen).drop_duplicates()) == spy.rows - 16 == advice["queries"].sum()


def test_the_check_keeps_to_a_models_batch_size():
    spy = Spy(lambda rows: rows["x0"])
    spy.batch_size = 4
    advise(spy, 100)
    assert max(map(len, spy.seen)) == 4


@pytest.mark.parametrize("inside_a_function", [False, True])
def test_a_black_box_is_asked_nothing_extra(inside_a_function):
    box = ag.BlackBox(spy := Spy(RANDOM["noise"]))
    advice = advise((lambda rows: -box(rows)) if inside_a_function else box, 100)
    assert spy.rows == box.queries == advice["queries"].sum() == 300
