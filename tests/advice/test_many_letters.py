"""Letters are worked out for everyone at once, and each must be what its person would get alone."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency._util.wording import cells_of
from agency.advice import words
from agency.table.decimals import decimals_of


@pytest.mark.parametrize("says", [None, "from {before[ratio]:.0%} to {after[ratio]:.1%}"])
def test_a_letter_does_not_depend_on_who_else_is_written_to(says, monkeypatch):
    monkeypatch.setattr(words, "_STEPS_AT_ONCE", 7)
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"debt": rng.choice([700.5, 913.0, 1250.25], 60), "cash": 300})
    actions = [
        ag.Action("pay", add={"debt": -1}, up_to=500, monotone=True, says=says),
        ag.Action("earn", add={"cash": 100}, says=says),
        ag.Action("double", set={"cash": lambda s: 2 * s["cash"]}),
        ag.Action("appeal", add={"debt": -10}, chance=0.5),
    ]
    derived = {"ratio": lambda s: s["debt"] / s["cash"]}
    mdp = ag.from_table(people, len, actions=actions, derived=derived)
    plans = []
    for length in rng.integers(0, 6, len(people)):
        plan = rng.choice(["earn", "double", "appeal"], length).tolist()
        plan.insert(rng.integers(length + 1), ("pay", int(rng.integers(1, 4))))
        plans.append(plan)

    alone = [ag.describe(mdp, people.loc[[i]], [plans[i]]).item() for i in people.index]
    assert ag.describe(mdp, people, plans).tolist() == alone


def test_the_digits_of_floats_are_those_that_python_prints():
    rng = np.random.default_rng(0)
    long = rng.normal(size=3000) * 10.0 ** rng.integers(-12, 19, 3000)
    short = [float(f"{number:.3g}") for number in long]
    powers = 10.0 ** np.arange(-12, 20)
    floats = np.concatenate([long, short, powers, np.nextafter(powers, 0), [0, 0.1 + 0.2]])

    decimals = decimals_of(cells_of(floats))
    for number, digits, first_place, last_place, nearest in zip(floats, *decimals, strict=True):
        printed = Decimal(f"{number:.15g}").normalize()
        assert Decimal(digits).scaleb(int(last_place)).as_tuple() == printed.as_tuple()
        assert first_place == printed.adjusted()
        assert nearest == float(printed)
