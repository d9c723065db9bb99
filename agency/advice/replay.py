"""Follow plans that are already made, with every try succeeding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import checked_table
from agency.advice.pipeline import checked
from agency.advice.plan_arrays import PlanArrays, as_arrays, mistake_in
from agency.advice.plans import GivenPlans, paired_plans
from agency.engine.action_space import ActionSpace
from agency.engine.answers import check_recourse
from agency.engine.graph import NONE, Graph
from agency.engine.queries import Queries
from agency.mdp import MDP, Step, check_mdp
from agency.models.black_box import as_black_box


class Replay(NamedTuple):
    """Where plans lead. A short plan stays in its last state until the longest has ended."""

    graph: Graph
    plans: PlanArrays
    path: Array  # (people, steps + 1): the states' numbers, and NONE after a forbidden step
    chances: Array  # (people, steps + 1): the probability that the step into each state succeeds


def apply(mdp: MDP, people: pd.DataFrame, plans: GivenPlans) -> pd.DataFrame:
    """The rows that the model sees after each person's plan, if every try succeeds.

    `plans` is a list with a plan for each row of `people`, in the same order, or else the table
    from `advise` or its `plan` column, which is matched to `people` by label.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.apply(toys.line(), toys.LINE_START, [("left", "left")])
         x
    0 -2.0
    """
    check_mdp(mdp)
    replayed = replay(mdp, people, paired_plans(checked_table(people), plans))
    return replayed.graph.observe(replayed.path[:, -1]).set_axis(people.index)


def assess(
    mdp: MDP, people: pd.DataFrame, plans: GivenPlans, *, reach: float | None = None
) -> pd.DataFrame:
    """What each row's plan does in this MDP, if every try succeeds. It may be made for another.

    Columns: whether the person is `allowed` to take every step; the score `before` and `after`;
    the plan's `cost`; and with `reach`, whether it has `reached` strictly past that score. A plan
    that is not allowed has no `after` or `cost`, and has not `reached`.

    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [1500, 200]})
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], bounds={"debt": (0, None)},
    ...                     actions=[ag.Action("repay", add={"debt": -500})])
    >>> ag.assess(mdp, people, [["repay"], ["repay"]], reach=-1200)
       allowed  before   after  cost  reached
    0     True -1500.0 -1000.0   1.0     True
    1    False  -200.0     NaN   NaN    False
    """
    checked(mdp, people, [], [], reach)
    graph, arrays, path, _ = replay(mdp, people, paired_plans(people, plans), strict=False)
    allowed = path[:, -1] != NONE
    ends = np.append(path[:, 0], np.where(allowed, path[:, -1], path[:, 0]))
    before, after = Queries(graph, reach=reach).of_last_states(ends).reshape(2, -1)
    costs = np.where(allowed, arrays.costs(mdp), np.nan)
    columns = {"before": before, "after": np.where(allowed, after, np.nan), "cost": costs}
    table = pd.DataFrame({"allowed": allowed, **columns}, people.index)
    if reach is not None:
        table["reached"] = mdp.sign * (table["after"] - reach) > 0
        check_recourse(mdp, graph.box, graph.states[path[table["reached"], -1]])
    return table


def replay(
    mdp: MDP, people: pd.DataFrame, plans: Sequence[Sequence[Step]], *, strict: bool = True
) -> Replay:
    """Follow each person's plan. If `strict`, a step that cannot be taken raises an error."""
    states = mdp.states_of(people)
    graph = Graph(ActionSpace(mdp), as_black_box(mdp.decision), states.shape[1])
    replayed = follow(graph, graph.add(states), as_arrays(mdp, plans))
    if strict:
        _check_followed(mdp, plans, replayed.path)
    return replayed


def follow(graph: Graph, starts: Array, plans: PlanArrays) -> Replay:
    """Follow each plan from its start, which is a state of `graph`, as far as it is allowed."""
    space = graph.space
    longest = plans.actions.shape[1]
    path = np.tile(starts[:, None], longest + 1)
    chances = np.ones(path.shape)
    for position in range(longest):
        states = path[:, position]
        has_ended = plans.actions[:, position] == NONE
        path[:, position + 1] = np.where(has_ended, states, NONE)

        who = np.flatnonzero((plans.units[:, position] > 0) & (states != NONE))
        steps = space.number(plans.actions[who, position], plans.units[who, position])
        if space.has_amounts:  # `graph.step` does not check that all of an amount is allowed
            is_whole = space.as_taken(graph.states[states[who]], steps) == steps
            who = who[is_whole]
            steps = steps[is_whole]
        path[who, position + 1] = graph.step(states[who], steps)[:, 0]
        chances[who, position + 1] = graph.chances(states[who], steps)[:, 0]
    return Replay(graph, plans, path, chances)


def _check_followed(mdp: MDP, plans: Sequence[Sequence[Step]], path: Array) -> None:
    """Raise an error for the earliest step that could not be taken."""
    is_stuck = path[:, 1:] == NONE
    if not is_stuck.any():
        return
    position = int(is_stuck.any(axis=0).argmax())
    stuck = np.flatnonzero(is_stuck[:, position]).tolist()
    steps = [plans[person][position] for person in stuck]
    for step in steps:
        mistake = mistake_in(mdp, step)
        if mistake:
            raise ValueError(f"The plan has {mistake}")
    raise ValueError(f"Action {steps[0]!r} is not allowed at step {position + 1}.")
