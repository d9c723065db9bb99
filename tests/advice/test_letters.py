"""Someone who follows a letter gets what it promises."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import agency as ag

SAYS = "bring your utilisation from {before[util]:.0%} to {after[util]:.0%}"
PAY = ag.Action("pay", add={"debt": -1, "cash": -1}, cost=0.001, up_to=9000, says=SAYS)
CARD = pd.DataFrame({"debt": [6000], "limit": 10_000, "cash": 9000, "months": 0})


def cards(*actions, people=CARD, **bounds):
    return ag.from_table(
        people,
        lambda rows: 700 - 100 * rows["util"],
        actions=actions,
        derived={"util": lambda s: s["debt"] / s["limit"]},
        bounds={"debt": (0, None), "cash": (0, None)} | bounds,
    )


def target_in(letter):
    return re.search(r"to ([\d.]+)%", letter)[1]


@pytest.mark.parametrize(("monotone", "target"), [(False, "29.69"), (True, "29")])
def test_a_target_is_rounded_onwards_only_if_more_is_declared_never_to_hurt(monotone, target):
    mdp = cards(replace(PAY, monotone=monotone))
    letter = ag.describe(mdp, CARD, ag.advise(mdp, CARD, 6, reach=670.3)).item()
    assert letter == f"Bring your utilisation from 60% to {target}%."


@pytest.mark.parametrize(
    ("terms", "bounds", "target"),
    [
        ({"up_to": 3099}, {}, "29.69"),
        ({"up_to": 3100}, {}, "29"),
        ({}, {"debt": (2901, None)}, "29.69"),
        ({}, {"debt": (2900, None)}, "29"),
        ({}, {"cash": (5950, None)}, "29.69"),
        ({}, {"util": (0.295, None)}, "29.69"),
    ],
)
def test_a_rounded_target_stays_within_every_bound(terms, bounds, target):
    mdp = cards(replace(PAY, monotone=True, **terms), **bounds)
    assert target_in(ag.describe(mdp, CARD, [[("pay", 3031)]]).item()) == target


@pytest.mark.parametrize(
    ("later", "target"),
    [
        ({"add": {"months": 1}}, "29"),
        ({"add": {"cash": -5969}}, "29.69"),
        ({"add": {"months": 1}, "when": lambda s: s["util"] > 0.295}, "29.69"),
    ],
)
def test_a_rounded_target_never_stands_in_a_later_steps_way(later, target):
    mdp = cards(replace(PAY, monotone=True), ag.Action("later", **later))
    assert target_in(ag.describe(mdp, CARD, [[("pay", 3031), "later"]]).item()) == target


def test_a_target_that_is_curved_in_the_amount_is_rounded_too():
    more = ag.Action("raise the limit", add={"limit": 1}, up_to=20_000, says=SAYS, monotone=True)
    letter = ag.describe(cards(more), CARD, [[("raise the limit", 10_209)]]).item()
    assert target_in(letter) == "29"


@pytest.mark.parametrize("monotone", [False, True])
def test_everyone_who_meets_their_target_is_approved(monotone):
    rng = np.random.default_rng(0)
    people = CARD.loc[[0] * 40].assign(limit=rng.integers(7000, 15_000, 40)).reset_index(drop=True)
    mdp = cards(replace(PAY, monotone=monotone), people=people)
    letters = ag.describe(mdp, people, ag.advise(mdp, people, 9, reach=670.30001))
    assert (700 - letters.map(target_in).astype(float) > 670.30001).all()


@pytest.mark.parametrize(
    ("start", "step", "format_spec", "in_full", "rounded"),
    [
        (1000.0, 0.25, ",.0f", "1,000.75", "1,001"),
        (np.float32(0.5), -0.1, ".0f", "0.2", "0"),
        (-1.0, 0.11, ".1f", "-0.67", "-0.6"),
        (1200, 11, ".2g", "1233", "1.3e+03"),
        (1200, -11, ".1e", "1.167e+03", "1.1e+03"),
        (Decimal("10.00"), Decimal("0.01"), ".1f", "10.03", "10.1"),
        (pd.Timestamp("2026-03-14"), pd.Timedelta(days=1), "%B %Y", "2026-03-17", "2026-03-17"),
        (pd.Timestamp("2026-03-14"), pd.Timedelta(days=1), "%d %B", "17 March", "17 March"),
    ],
)
def test_every_format_gives_a_target_that_is_enough(start, step, format_spec, in_full, rounded):
    people = pd.DataFrame({"x": [start]})
    says = f"reach {{after[x]:{format_spec}}}"
    for monotone, text in [(False, in_full), (True, rounded)]:
        move = ag.Action("move", add={"x": step}, up_to=20, says=says, monotone=monotone)
        mdp = ag.from_table(people, len, actions=[move])
        assert ag.describe(mdp, people, [[("move", 3)]]).item() == f"Reach {text}."


def disputes(late, budget, *other_actions, **terms):
    people = pd.DataFrame({"late": [late]})
    dispute = ag.Action("dispute", add={"late": -1}, says="dispute a mark", **terms)
    mdp = ag.from_table(people, lambda r: 700.0 - 20 * r["late"], actions=[dispute, *other_actions])
    tables = (call(mdp, people, budget, reach=690).head(1) for call in (ag.advise, ag.alternatives))
    [letter] = {ag.describe(mdp, people, table).item() for table in tables}
    return letter.partition("of the time). ")[2]


def test_a_letter_gives_the_chance_of_the_whole_plan():
    assert disputes(4, 4, chance=0.1) == "Overall, the chance of a good enough score is 0.01%."
    assert disputes(7, 7, chance=0.1).endswith("is 0.00001%.")
    assert disputes(9, 9, chance=0.1).endswith("is under 0.000001%.")


def test_a_letter_says_when_its_chance_counts_on_a_fallback():
    words = (
        "Overall, the chance of a good enough score is {}. That counts on a retry or another step "
        "after a failure, so ask for "
        "new advice if a step fails. The chance that none fails is {}."
    )
    assert disputes(1, 3, chance=0.5) == words.format("87.5%", "50%")
    wait = ag.Action("wait", add={"late": -1}, cost=5)
    assert disputes(1, 6, wait, chance=0.3, tries=1) == words.format("100%", "30%")


@pytest.mark.parametrize(("units", "words"), [(21, "21 units"), (1, "1 unit")])
def test_an_amount_with_no_unit_does_not_read_as_money(units, words):
    people = pd.DataFrame({"debt": [3000]})
    mdp = ag.from_table(people, len, actions=[ag.Action("pay down", add={"debt": -50}, up_to=100)])
    letter = ag.describe(mdp, people, [[("pay down", units)]]).item()
    assert letter == f"Pay down by {words} (debt from 3,000 to {3000 - 50 * units:,})."
