"""A limit on the different actions of a plan."""

import pandas as pd
import pytest
from recursion import Mixed
from worlds import EVERY_POLICY, bumps, bumpy

import agency as ag


@pytest.mark.parametrize("seed", range(40))
def test_proofs_hold_under_it(seed):
    world = Mixed(seed, max_actions=1 + seed % 2)
    policy = [None, ag.Exact()][seed % 3 == 0]
    advice = ag.advise(world.mdp(), world.people, world.budget, reach=world.reach, policy=policy)
    assert advice["proven"].all()
    world.check(advice)


@pytest.mark.parametrize("policy", EVERY_POLICY, ids=repr)
def test_every_policy_keeps_to_it(policy):
    _, people = bumpy(4)
    actions = [ag.Action(name, add={name: 1}) for name in people]
    mdp = ag.from_table(people, bumps, actions=actions, max_actions=2)
    assert ag.advise(mdp, people, 5, policy=policy)["plan"].map(set).map(len).max() <= 2


def test_a_failed_attempt_uses_up_an_action():
    people = pd.DataFrame({"x": [0]})
    actions = [ag.Action("ask", add={"x": 9}, chance=0.5, tries=1), ag.Action("work", add={"x": 1})]
    after = [
        ag.advise(
            ag.from_table(people, lambda r: r["x"], actions=actions, max_actions=most), people, 3
        )["after"].item()
        for most in (1, 2)
    ]
    assert after == [4.5, 6.5]


@pytest.mark.parametrize("most", [0, 1.5, True, "2"])
def test_a_mistaken_limit_is_an_error(most):
    with pytest.raises(ValueError, match="max_actions must be a whole number"):
        ag.from_table(
            pd.DataFrame({"x": [0]}), len, actions=[ag.Action("a", add={"x": 1})], max_actions=most
        )
