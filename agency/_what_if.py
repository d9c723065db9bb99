"""One person's what-if curves, with a plan to mark on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agency._checks import checked_table
from agency._engine.graph import Graph
from agency._engine.menu import CURVE_RUNGS, Menu, allowance
from agency._engine.problem import Problem
from agency._engine.what_if import what_if
from agency._replay import replay
from agency.evaluate import advise
from agency.mdp import MDP, Step, name_of, units_of
from agency.policies.curves import Curves


def marked_curves(
    mdp: MDP, person: pd.DataFrame, budget: float, plan: Sequence[Step] | None, reach: float | None
) -> tuple[dict[str, pd.Series], pd.Series]:
    """Each action's scores by its tries or units, as far as the budget goes, and the plan's counts.

    The counts come with the plan's actions first, and then by the best score on their curves.
    """
    if len(checked_table(person)) != 1:
        raise ValueError(f"what_if takes one person, as in people.loc[[label]], not {len(person)}.")
    # With a plan in hand nobody is advised, and the call only checks the arguments.
    advised = advise(mdp, person.head(int(plan is None)), budget, policy=Curves(), reach=reach)[
        "plan"
    ]
    plan = advised.item() if plan is None else [plan] if isinstance(plan, str) else list(plan)
    replayed, path, _ = replay(mdp, person, [plan])
    if (menu := Menu(mdp)).cost(plan) > allowance(budget):
        raise ValueError(f"The plan costs more than the budget of {budget:g}.")
    graph = Graph(menu.ladder(budget, CURVE_RUNGS), replayed.box, replayed.states.shape[1], np.inf)
    left = graph.ticks.of_budget(budget)
    problem = Problem(graph, graph.add(replayed.states[path[:, 0]]), left, seed=0)
    [utilities] = what_if(problem, problem.people, problem.roots, np.array([left]))
    points: dict[str, dict[int, float]] = {name: {0: utilities[0, 0]} for name in mdp.actions}
    for step, curve, tries in zip(graph.mdp.actions, utilities, left // graph.costs, strict=True):
        if isinstance(step, str):
            points[step] |= enumerate(curve.take(np.arange(tries + 1), mode="clip"))
        elif graph.step(problem.roots, graph.mdp.actions.index(step)).item(0) >= 0 and tries:
            points[name_of(step)][units_of(step)] = curve[1]
    counts = menu.counts(plan)
    order = np.lexsort(([-max(own.values()) for own in points.values()], counts == 0))
    curves = {name: problem.sign * pd.Series(own) for name, own in points.items()}
    return curves, pd.Series(counts, mdp.actions).take(order)
