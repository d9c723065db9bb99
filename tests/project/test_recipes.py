"""Each recipe in the manual agrees with brute force, on more people than the page shows."""

import numpy as np
import pandas as pd
import pytest
from released.record import examples

import agency as ag
from agency.studies.data.paper_files import ROOT

PAGE = ROOT / "docs" / "recipes.md"
PRICED_EFFORT, COSTS_BY_PERSON, THRESHOLDS_BY_PERSON = examples(PAGE)
EARNINGS = np.arange(1000, 2600, 50)


def income(earnings):
    return earnings + 400 if earnings <= 2000 else earnings


def mdp_of(recipe):
    names = {}
    exec(recipe, names)
    return names["mdp"]


def test_priced_effort_maximises_gain_less_cost():
    people = pd.DataFrame({"earnings": EARNINGS, "effort": 0})
    advice = ag.advise(mdp_of(PRICED_EFFORT), people, budget=4)
    best = [max(income(start + 200 * n) - 120 * n for n in range(5)) for start in EARNINGS]
    assert advice["after"].tolist() == best


def test_each_person_keeps_within_their_own_costs_and_budget():
    rng = np.random.default_rng(0)
    hours = rng.integers(5, 15, len(EARNINGS))
    free = rng.integers(0, 50, len(EARNINGS))
    people = pd.DataFrame({"earnings": EARNINGS, "hours_a_shift": hours, "free_hours": free})
    advice = ag.advise(mdp_of(COSTS_BY_PERSON), people, budget=10)
    best = [
        max(income(start + 200 * n) for n in range(most + 1))
        for start, most in zip(EARNINGS, free // hours, strict=True)
    ]
    assert advice["after"].tolist() == best


@pytest.mark.parametrize(
    ("reach", "is_enough"), [(0, np.greater), (np.nextafter(0, -1), np.greater_equal)]
)
def test_each_person_gets_the_cheapest_plan_across_their_own_threshold(reach, is_enough):
    needs = 50 * np.random.default_rng(0).integers(36, 64, len(EARNINGS))
    people = pd.DataFrame({"earnings": EARNINGS, "needs": needs})
    advice = ag.advise(mdp_of(THRESHOLDS_BY_PERSON), people, budget=5, reach=reach)
    assert set(advice["reached"]) == {True, False}
    for start, need, row in zip(EARNINGS, needs, advice.itertuples(), strict=True):
        enough = [n for n in range(6) if is_enough(income(start + 200 * n), need)]
        assert row.reached == bool(enough)
        assert not enough or row.cost == enough[0]


@pytest.mark.parametrize(
    "value", [lambda rows: 1, pd.Series([1.0, 2.0])], ids=["function", "Series"]
)
@pytest.mark.parametrize("argument", ["cost", "budget", "reach"])
def test_an_error_points_to_a_section_of_the_page(argument, value):
    mdp = mdp_of(THRESHOLDS_BY_PERSON)
    with pytest.raises((TypeError, ValueError), match=r"docs/recipes\.md") as error:
        if argument == "cost":
            ag.Action("shift", add={"earnings": 200}, cost=value)
        else:
            ag.advise(mdp, mdp.people, **{"budget": 1, argument: value})
    section = str(error.value).split('"')[-2]
    assert f"\n## {section}\n" in PAGE.read_text(encoding="utf-8")
