"""No answer is proven while the same call knows a better way in."""

import math

import numpy as np
import pandas as pd
import pytest

import agency as ag


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("policy", [None, ag.Exact(megabytes=5)])
@pytest.mark.parametrize("cost", [math.pi / 4, 1 / np.std([1, 2, 4]), math.e / 100])
def test_a_cost_that_is_no_simple_fraction_pays_for_its_own_plan(cost, policy, monotone):
    people = pd.DataFrame({"debt": 1000, "cards": [3, 4, 5]})
    pay = ag.Action("pay", add={"debt": -1}, cost=0.01, up_to=50_000, monotone=monotone)
    close = ag.Action("close", add={"cards": -1}, cost=cost, tries=3, when=lambda s: s["debt"] > 0)
    mdp = ag.from_table(people, lambda r: -r["debt"] - 500 * r["cards"], actions=[pay, close])
    advice = ag.advise(mdp, people, math.inf, reach=-2100, policy=policy)
    assert advice["plan"].tolist() == [("close",) * count for count in (1, 2, 3)]
    assert advice["proven"].all()
