"""One person's what-if curves, with a plan to mark on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agency._util.checks import checked_table
from agency.advice.calls import advise
from agency.advice.plans import as_plan
from agency.advice.replay import replay
from agency.engine.action_space import ActionSpace, spaced
from agency.engine.answers import check_labels
from agency.engine.graph import NONE, Graph
from agency.engine.problem import Problem, beats
from agency.engine.what_if import what_if
from agency.mdp import MDP, Step
from agency.policies.curves import Curves

_MOST_STATES = 10_000  # that are followed after each try, if chance leads to more


def marked_curves(
    mdp: MDP, person: pd.DataFrame, budget: float, plan: Sequence[Step] | None, reach: float | None
) -> tuple[dict[str, pd.Series], pd.Series]:
    """Each action's scores by its allowed tries or units, and the plan's counts.

    The counts come with the plan's actions first, and then by the best score on their curves.
    """
    if len(checked_table(person)) != 1:
        raise ValueError(f"what_if takes one person, as in people.loc[[label]], not {len(person)}.")
    # With a plan in hand nobody is advised, and the call only checks the arguments.
    advised = advise(mdp, person.head(int(plan is None)), budget, policy=Curves(), reach=reach)
    plan = as_plan(advised["plan"].item() if plan is None else plan)
    replayed = replay(mdp, person, [plan])
    if beats(replayed.plans.costs(mdp), budget).item():
        raise ValueError(f"The plan costs more than the budget of {budget:g}.")
    space = ActionSpace(mdp, budget, grid_size=1)
    start = replayed.graph.states[replayed.path[:, 0]]
    graph = Graph(space, replayed.graph.box, start.shape[1])
    budget_left = np.array([space.integer_budget(budget)])
    problem = Problem(graph, graph.add(start), budget_left[0], seed=0)
    [counts] = replayed.plans.units_by_action(mdp)
    curves = {}
    [utilities] = what_if(problem, (problem.people, problem.roots, budget_left))
    for action, (name, curve) in enumerate(zip(mdp.actions, utilities, strict=True)):
        most_tries = 0 if space.is_amount[action] else _most_tries(problem, action)
        curves[name] = pd.Series(curve.take(np.arange(most_tries + 1), mode="clip"))
        wish = space.affordable(budget_left)[:, action] * space.is_amount[action]
        if top := space.most(start, action, wish).item():  # the plan's own amount is a point too
            units = np.unique([*spaced(top, Curves.grid_size), np.clip(counts[action], 1, top)])
            # A bound on a derived column may forbid some of the amounts below the largest.
            units = units[mdp.may_take(start.repeat(len(units), axis=0), (name, units))]
            after = graph.step(problem.roots.repeat(len(units)), space.number(action, units))[:, 0]
            points = pd.Series(problem.ask(0 * units, after), units)
            curves[name] = pd.concat([curves[name], points])
    check_labels(mdp, graph.box)
    order = np.lexsort(([-curve.max() for curve in curves.values()], counts == 0))
    scores = {name: problem.sign * curve for name, curve in curves.items()}
    return scores, pd.Series(counts, mdp.actions).take(order)


def _most_tries(problem: Problem, action: int) -> int:
    """How often the action can be tried in a row, within the budget, for some run of luck."""
    paid_for = int(problem.budget // problem.graph.costs[action])
    states = problem.roots
    for tries in range(paid_for):
        next_states = problem.graph.step(states, action)
        states = np.unique(next_states[next_states != NONE])[:_MOST_STATES]
        if not len(states):
            return tries
    return paid_for
