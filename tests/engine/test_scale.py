"""Work is done in pieces whose size does not follow the size of the table."""

import numpy as np
import pandas as pd
import pytest
from worlds import Spy, bumpy

import agency as ag


def wide(people, columns, touched):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (people, columns)))
    actions = [ag.Action(f"raise {column}", add={column: 1}) for column in range(touched)]
    spy = Spy(lambda rows: rows.sum(axis=1))
    return ag.from_table(table, spy, actions=actions), table, spy


def test_an_audit_never_holds_everyones_next_steps_at_once():
    mdp, people, spy = wide(2000, 5, 5)
    report = ag.audit(mdp, people, 1, lime_people=0)
    assert (report.actions["helps alone"] == 1).all()
    assert max(map(len, spy.seen)) <= 500 * (5 + 1)


def test_a_wide_table_reaches_the_model_in_shorter_batches():
    mdp, people, spy = wide(125, 2000, 2)
    advice = ag.advise(mdp, people, 8)
    assert (advice["after"] - advice["before"] == 8).all()
    assert max(rows.size for rows in spy.seen) == 10_000_000


@pytest.mark.parametrize(
    ("policy", "cost_step"), [(None, 0), (None, 0.01), (ag.Exact(), 0.01), (ag.Greedy(), 0)]
)
def test_incentives_asks_about_as_often_as_advise_however_many_actions(policy, cost_step):
    people, spy, sizes = pd.DataFrame({"x": [0]}), Spy(lambda rows: rows["x"]), range(1, 31)
    actions = [ag.Action(str(n), add={"x": n}, cost=1 + n * cost_step) for n in sizes]
    values = ag.incentives(ag.from_table(people, spy, actions=actions), people, 2.9, policy=policy)
    assert values.iloc[0].tolist() == [n + 30 for n in sizes]
    assert len(spy.seen) <= 4  # one of them is the check's lone row


def test_incentives_are_the_same_where_one_solution_does_not_fit():
    mdp, people = bumpy(4, chance=0.5)
    few, many = (ag.incentives(mdp, people, 3, policy=ag.MCTS(queries=n)) for n in (50, 500))
    pd.testing.assert_frame_equal(few, many)


@pytest.mark.parametrize("planned_in", [False, True])
def test_the_default_policy_searches_if_a_proof_would_not_fit_in_memory(planned_in):
    # Each state takes 40 kB, and there are 5,456 of them.
    steps = {str(n): np.eye(1, 5000, n) for n in range(30)}
    mdp = ag.MDP(
        actions=list(steps),
        start=lambda people: np.zeros((len(people), 5000)),
        transition=lambda states, action: states + steps[action],
        observe=lambda states: pd.DataFrame(states[:, :30]),
        decision=lambda rows: rows @ np.arange(30),
    )
    advice = ag.advise(
        mdp, pd.DataFrame(index=[0]), 3, policy=ag.PlanIn(mdp) if planned_in else None
    )
    assert advice["after"].item() == 3 * 29 and not advice["proven"].item()
