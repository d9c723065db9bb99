"""Cells that print alike are told apart, and ordinary rows keep their keys."""

import datetime
import threading
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency._util.keys import row_keys

UP = ag.Action("up", add={"x": 1})


@dataclass(frozen=True)
class Account:
    balance: float = field(repr=False)
    lock: object = field(default=None, repr=False)


class Money(float):
    def __repr__(self):
        return f"${self:.0f}"


def long(value):
    return np.insert(np.zeros(2000), 1000, value)


# How to hide a number in a cell, and how to read it back.
HIDING_PLACES = {
    "long array": (long, np.sum),
    "ninth digit": (lambda value: np.array([1 + value / 2**40]), lambda a: (a[0] - 1) * 2**40),
    "array in a list": (lambda value: [long(value)], np.sum),
    "array in a dict": (lambda value: {"a": long(value)}, lambda cell: cell["a"].sum()),
    "Series": (lambda value: pd.Series(long(value)), np.sum),
    "object": (Account, lambda cell: cell.balance),
    "object with a lock": (lambda v: Account(v, threading.Lock()), lambda cell: cell.balance),
    "rounded number": (lambda value: Money(value / 16), lambda cell: cell * 16),
}


@pytest.mark.parametrize("kind", HIDING_PLACES)
def test_people_whose_cells_print_alike_get_their_own_scores(kind):
    hide, read = HIDING_PLACES[kind]
    people = pd.DataFrame({"x": 0, "cell": pd.Series([hide(v) for v in (1, 2, 1)], dtype=object)})
    assert len({repr(cell) for cell in people["cell"]}) == 1

    def model(rows):
        return rows["x"] + [read(cell) for cell in rows["cell"]]

    advice = ag.advise(ag.from_table(people, model, actions=[UP]), people, 2)
    assert advice[["before", "after"]].to_numpy().tolist() == [[1, 3], [2, 4], [1, 3]]


@pytest.mark.parametrize("kind", HIDING_PLACES)
def test_a_black_box_tells_short_lived_cells_apart(kind):
    hide, read = HIDING_PLACES[kind]
    box = ag.BlackBox(lambda rows: [read(cell) for cell in rows["cell"]])
    scores = [box(pd.DataFrame({"cell": pd.Series([hide(v)], dtype=object)}))[0] for v in range(7)]
    assert scores == list(range(7))


def test_levels_that_print_alike_are_told_apart():
    rows = pd.DataFrame({"account": pd.Categorical([Account(1), Account(2)])})
    box = ag.BlackBox(lambda rows: [account.balance for account in rows["account"]])
    assert box(rows).tolist() == [1, 2]


def test_equal_arrays_are_scored_once():
    box = ag.BlackBox(lambda rows: rows["cell"].map(np.sum))
    assert box(pd.DataFrame({"cell": [long(1), long(1)]})).tolist() == [1, 1]
    assert box.queries == 1


ORDINARY = pd.DataFrame(
    {
        "whole": [1, -2, 3],
        "real": [0.1, np.nan, -1e300],
        "flag": [True, False, True],
        "text": pd.Series(["é", None, "1"], dtype=object),
        "string": pd.array(["é", None, "1"], "string"),
        "level": pd.Categorical(["low", None, "high"]),
        "band": pd.cut([1, 5, 9], [0, 4, 10]),
        "date": pd.to_datetime(["2024-01-01", None, "1999-12-31"]).as_unit("s"),
        "mixed": [datetime.date(2024, 1, 1), Decimal("1.50"), np.nan],
        "tags": [["a", 1], [], ("b",)],
    }
)


def test_ordinary_rows_keep_the_keys_that_their_random_draws_come_from():
    recorded_with_5933050 = [4780051484920486706, 6167503964398690128, 8563537311554422842]
    assert row_keys(ORDINARY).tolist() == recorded_with_5933050


def test_levels_that_no_row_has_are_never_read():
    read = []

    class Code(str):
        def __repr__(self):
            read.append(str(self))
            return str(self)

    levels = pd.Index([Code(number) for number in range(500)], dtype=object)
    people = pd.DataFrame({"x": 0, "zip": pd.Categorical.from_codes([7, -1, 300], levels)})
    mdp = ag.from_table(people, lambda rows: rows["x"] + rows["zip"].cat.codes, actions=[UP])
    assert ag.advise(mdp, people, 2)["after"].tolist() == [9, 1, 302]
    assert set(read) == {"7", "300"}


@pytest.mark.parametrize(("debt", "rate"), [(5e6, 1.0), (1e7, 1.0), (1e6, 0.25)])
def test_a_function_on_float32_pays_to_the_last_unit(debt, rate):
    people = pd.DataFrame({"debt": np.array([debt], "float32"), "rate": rate})
    pay = ag.Action("pay", add={"debt": lambda s: -s["rate"]}, up_to=10**8, monotone=True)
    mdp = ag.from_table(people, lambda r: -r["debt"], actions=[pay], bounds={"debt": (0, None)})
    assert ag.advise(mdp, people, np.inf, reach=-0.1)["plan"][0] == (("pay", debt / rate),)


@pytest.mark.parametrize(("how", "value"), [("add", -4_999_997.0), ("set", 3.0)])
def test_a_whole_remainder_in_float32_is_not_rounded_onto_a_bound(how, value):
    people = pd.DataFrame({"debt": np.array([5e6], "float32")})
    pay = ag.Action("pay", **{how: {"debt": lambda s: value}})
    mdp = ag.from_table(people, lambda r: -r["debt"], actions=[pay], bounds={"debt": (0, None)})
    assert ag.apply(mdp, people, [["pay"]])["debt"].item() == 3
