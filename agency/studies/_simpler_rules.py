"""Rules that are simpler than `Curves`, to see whether its parts are needed."""

from dataclasses import dataclass

import numpy as np

from agency._engine.problem import STOP, Choose, Problem
from agency._engine.what_if import what_if
from agency._keys import Array
from agency.policy import Policy, best_step
from agency.table._rules import declared_actions


@dataclass(frozen=True)
class BestPoint(Policy):
    """Steps towards the best point on any one curve, and looks again. It has no knapsack.

    The best point is the highest or, with `by_cost`, the one that gains most for its cost.
    `ahead` is the most tries that it looks at, so that at 1 it is greedy advice.
    """

    by_cost: bool = False
    ahead: int | None = None

    def plan(self, problem: Problem) -> Choose:
        graph = problem.graph

        def choose(person: Array, state: Array, left: Array) -> Array:
            seen = left if self.ahead is None else np.minimum(left, self.ahead * graph.costs.max())
            curves = what_if(problem, person, state, seen)
            gains = (curves - curves[:, :, :1])[:, :, 1:][:, :, : self.ahead]
            if self.by_cost:
                gains /= np.outer(graph.ticks.prices, np.arange(gains.shape[2]) + 1)
            merit = np.where(graph.allowed(state, left), gains.max(axis=2, initial=0), np.nan)
            return best_step(problem, person, left, merit, to_beat=0)

        return choose


@dataclass(frozen=True)
class ReadOnce(Policy):
    """Makes the whole plan from one sheet of curves. It needs sure actions that each cost 1.

    Its reader knows that actions on the same column, such as two occupations, are alternatives.
    """

    def plan(self, problem: Problem) -> Choose:
        graph, actions = problem.graph, declared_actions(problem.mdp).values()
        columns = np.unique([str([*a.add, *a.set]) for a in actions], return_inverse=True)[1]
        budgets = np.full(len(problem.people), problem.budget)
        steps = problem.budget // graph.costs.min()
        curves = what_if(problem, problem.people, problem.roots, budgets)
        plans = [_best_plan(own - own[:, :1], columns, steps) for own in curves]
        plans = [plan + [STOP] * (steps - len(plan)) for plan in plans]
        return lambda person, _, left: np.array(plans)[person, steps - left // graph.costs.min()]


def _best_plan(gains: Array, columns: Array, steps: int) -> list[int]:
    """The plan with the largest sum of gains that uses at most one action on each column."""
    best: dict[int, tuple[float, list[int]]] = {0: (0, [])}  # by the number of steps
    for column in np.unique(columns):
        earlier = dict(best)
        for action, count in np.argwhere((columns == column)[:, None] & (gains > 0)).tolist():
            if gains[action, count] == gains[action, count - 1]:
                continue
            for used, (gain, plan) in earlier.items():
                total = gain + gains[action, count]
                if used + count <= steps and total > best.get(used + count, (0,))[0]:
                    best[used + count] = total, plan + [action] * count
    return max(best.values())[1]
