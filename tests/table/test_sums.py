"""Repeated steps in a float column land where exact fractions do, in any order."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.studies import express_entry


@pytest.mark.parametrize("parts", [3, 6, 7, 9, 12, 24, 52, 365])
@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64"])
def test_the_parts_of_a_year_make_a_birthday(parts, dtype):
    people = pd.DataFrame({"age": pd.Series([20.0], dtype=dtype)})
    wait = ag.Action("wait", add={"age": 1 / parts})
    mdp = ag.from_table(people, lambda rows: 600.0 + 50 * (rows["age"] >= 21), actions=[wait])
    assert ag.apply(mdp, people, [["wait"] * parts])["age"].item() == 21


def test_twelve_months_are_recourse_and_eleven_are_proven_not_to_be():
    people = pd.DataFrame({"age": [20.0]})
    wait = ag.Action("wait", add={"age": 1 / 12})
    mdp = ag.from_table(people, lambda rows: 600.0 + 50 * (rows["age"] >= 21), actions=[wait])
    advice = ag.compare(mdp, people, {"best": None}, [11, 12], reach=620, plans=True)
    assert advice[["reached", "proven"]].to_numpy().tolist() == [[False, True], [True, True]]


def test_instalments_that_a_function_works_out_clear_the_loan():
    loans = [1000.0, 1234.57, 99.99]
    people = pd.DataFrame({"loan": loans, "owed": loans, "agreed": False})
    actions = [
        ag.Action("agree", set={"agreed": True}),
        ag.Action("pay", add={"owed": lambda s: -s["loan"] / 12}, when=lambda s: s["agreed"]),
    ]
    mdp = ag.from_table(people, lambda rows: -rows["owed"], actions=actions)
    assert ag.apply(mdp, people, [["agree", *["pay"] * 12]] * 3)["owed"].tolist() == [0, 0, 0]


def test_an_amount_and_single_steps_make_a_year_together():
    people = pd.DataFrame({"age": [20.5, 64.25]})
    actions = [
        ag.Action("wait", add={"age": 1 / 12}, up_to=24, unit="months"),
        ag.Action("study", add={"age": 1 / 3}),
    ]
    mdp = ag.from_table(people, len, actions=actions)
    plans = [["study", ("wait", 2)], [("wait", 1), "study", "study"]]
    assert ag.apply(mdp, people, plans)["age"].tolist() == [21, 65]


def test_a_candidate_turns_thirty_after_three_terms_of_four_months():
    person = express_entry.profiles([29.0], ["master's"], 7, 0, [3], [0])
    judged = ag.assess(express_entry.mdp(person, price=2 / 3), person, [("raise English",) * 3])
    assert judged["after"].item() == 105 + 135 + 4 * 34 + 100


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_fractions_gives_the_float_nearest_to_the_exact_sum(seed):
    rng = np.random.default_rng(seed)
    denominators = rng.choice([3, 7, 10, 11, 12, 52, 60, 365], 3).tolist()
    steps = [Fraction(int(rng.choice([-5, -1, 1, 2, 25])), n) for n in denominators]
    start = Fraction(int(rng.integers(0, 10**5)), 1000)
    people = pd.DataFrame({"x": [float(start)] * 5})
    actions = [ag.Action(str(n), add={"x": float(step)}) for n, step in enumerate(steps)]
    taken = rng.integers(0, 3, 30)
    plans = [rng.permutation(taken).astype(str).tolist() for _ in people.index]
    ends = ag.apply(ag.from_table(people, len, actions=actions), people, plans)
    assert set(ends["x"]) == {float(start + sum(steps[n] for n in taken))}
