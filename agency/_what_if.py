"""One person's what-if curves as a table, with a plan to mark on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agency._checks import checked_table
from agency._engine.problem import Problem
from agency._engine.what_if import what_if
from agency.evaluate import advise, replay
from agency.mdp import MDP
from agency.policies.curves import Curves


def marked_curves(
    mdp: MDP, person: pd.DataFrame, budget: float, plan: Sequence[str] | None, reach: float | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Scores as tries x actions, NaN past the budget, and the plan's count of each action.

    The counts come with the plan's actions first, and then by the best score on their curves.
    """
    if len(checked_table(person)) != 1:
        raise ValueError(f"what_if takes one person, as in people.loc[[label]], not {len(person)}.")
    if plan is None:
        [plan] = advise(mdp, person, budget, policy=Curves(), reach=reach)["plan"]
    else:
        advise(mdp, person.head(0), budget, reach=reach)  # checks the arguments, and asks nothing
    plan = [plan] if isinstance(plan, str) else list(plan)
    graph, path, _ = replay(mdp, person, [plan])
    left, counts = graph.ticks.of_budget(budget), np.array([plan.count(a) for a in mdp.actions])
    if graph.costs.astype(object) @ counts > left:  # as Python integers, which cannot overflow
        raise ValueError(f"The plan costs more than the budget of {budget:g}.")
    problem, affordable = Problem(graph, path[:, 0], left, seed=0), left // graph.costs
    [curves] = what_if(problem, problem.people, problem.roots, np.array([left]))
    tries = np.arange(affordable.max() + 1)
    scores = problem.sign * curves.take(tries, axis=1, mode="clip").T
    table = pd.DataFrame(scores, columns=list(mdp.actions)).where(tries[:, None] <= affordable)
    order = np.lexsort((-curves.max(axis=1), counts == 0))
    return table, pd.Series(counts, mdp.actions).take(order)
