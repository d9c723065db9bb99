"""Follow plans that are already made, with every try succeeding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import checked_table, is_count, unknown
from agency._util.keys import Array
from agency.advice.pipeline import checked
from agency.advice.plans import GivenPlans, paired_plans
from agency.engine.action_space import ActionSpace
from agency.engine.answers import check_ways_in
from agency.engine.graph import NONE, Graph
from agency.engine.queries import Queries
from agency.engine.ticks import total
from agency.mdp import MDP, Step, check_mdp
from agency.models.black_box import as_black_box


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
    graph, path, _ = replay(mdp, people, paired_plans(checked_table(people), plans))
    return graph.observe(path[:, -1]).set_axis(people.index)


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
    plans = paired_plans(people, plans)
    graph, path, _ = replay(mdp, people, plans, strict=False)
    allowed = path[:, -1] != NONE
    ends = np.append(path[:, 0], np.where(allowed, path[:, -1], path[:, 0]))
    before, after = Queries(graph, reach=reach).of_last_states(ends).reshape(2, -1)
    costs = [cost_of(mdp, own) if may else np.nan for own, may in zip(plans, allowed, strict=True)]
    columns = {"before": before, "after": np.where(allowed, after, np.nan), "cost": costs}
    table = pd.DataFrame({"allowed": allowed, **columns}, people.index)
    if reach is not None:
        table["reached"] = mdp.sign * (table["after"] - reach) > 0
        check_ways_in(mdp, graph.box, graph.states[path[table["reached"], -1]])
    return table


def replay(
    mdp: MDP, people: pd.DataFrame, plans: Sequence[Sequence[Step]], *, strict: bool = True
) -> tuple[Graph, Array, Array]:
    """Each plan's states and each try's chance, (people, longest + 1). Short plans stay put.

    Unless `strict`, a step that cannot be taken is no error, and the states are NONE from there.
    """
    states, space = mdp.states_of(people), ActionSpace(mdp)
    graph = Graph(space, as_black_box(mdp.decision), states.shape[1])
    path = np.tile(graph.add(states)[:, None], max(map(len, plans), default=0) + 1)
    chances = np.ones(path.shape)
    for place in range(path.shape[1] - 1):
        who = np.flatnonzero([len(plan) > place for plan in plans] & (path[:, place] != NONE))
        steps = [plans[person][place] for person in who.tolist()]
        action, units = np.array([_parts(mdp, s, strict) for s in steps], int).reshape(-1, 2).T
        path[who, place + 1 :], numbers = NONE, space.number(action, units)
        is_whole = (units > 0) & (
            space.as_taken(graph.states[path[who, place]], numbers) == numbers
        )
        own, numbers = who[is_whole], numbers[is_whole]
        path[own, place + 1 :] = graph.step(path[own, place], numbers)[:, :1]
        chances[own, place + 1] = graph.chances(path[own, place], numbers)[:, 0]
        if strict and (refused := path[who, place + 1] == NONE).any():
            step = steps[refused.argmax()]
            raise ValueError(f"Action {step!r} is not allowed at step {place + 1}.")
    return graph, path, chances


def _parts(mdp: MDP, step: Any, strict: bool) -> tuple[int, int]:
    """A step's action, by number, and its units. A mistake is an error if `strict`, or no units."""
    is_pair = isinstance(step, tuple) and len(step) == 2 and step not in mdp.actions
    name, units = step if is_pair else (step, 1)
    if name not in mdp.actions:
        mistake = f"an {unknown('action', name, mdp.actions)}"
    elif name not in mdp.amounts and is_pair:
        mistake = f"the step {step!r}, but that action has no amount. Give only its name."
    elif name in mdp.amounts and not (is_pair and is_count(units) and units <= mdp.amounts[name]):
        mistake = f"the step {step!r}, which must be a pair: ({name!r}, a whole number of units "
        mistake += f"from 1 to {mdp.amounts[name]:,})."
    else:
        return mdp.actions.index(name), units
    if strict:
        raise ValueError(f"The plan has {mistake}")
    return 0, 0


def units_in(mdp: MDP, plan: Sequence[Step]) -> Array:
    """How many units of each action a plan takes."""
    parts = list(map(mdp.split, plan))
    return np.array([sum(units for own, units in parts if own == name) for name in mdp.actions])


def cost_of(mdp: MDP, plan: Sequence[Step]) -> float:
    return total([mdp.costs.get(name, 1) * units for name, units in map(mdp.split, plan)])
