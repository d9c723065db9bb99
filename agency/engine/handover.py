"""One planner takes over where another has given up, and no way in is lost between them.

Nobody's answer stays `proven` beside a better way in that they could afford.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency.engine.outcomes import results
from agency.engine.problem import STOP, Problem, Solution, beats, either

_ROUNDING = 1e-9  # the share by which two sums of the same costs or chances may differ


def handed_on(
    problem: Problem, first: Solution, who: Array, planner: Callable[[Problem], Solution]
) -> Solution:
    """`first`, except that `planner` takes over the people who are marked in `who`."""
    if not who.any():
        return first
    people, number = np.flatnonzero(who), who.cumsum() - 1
    second = planner(rest := problem.among(people))
    if problem.reach is not None and problem.mdp.can_stop:
        earlier = Solution(lambda person, *place: first.choose(people[person], *place))
        second = _unless_worse(rest, second, earlier)
    proven = np.broadcast_to(first.proven, len(who)).copy()
    proven[who] = second.proven

    def choose(person: Array, state: Array, budget_left: Array) -> Array:
        step, own = np.full(len(person), STOP), who[person]
        step[~own] = first.choose(person[~own], state[~own], budget_left[~own])
        step[own] = second.choose(number[person[own]], state[own], budget_left[own])
        return step

    return Solution(choose, proven)


def _unless_worse(problem: Problem, solution: Solution, earlier: Solution) -> Solution:
    if not (ways := results(problem, earlier))["reached"].any():
        return solution
    is_worse = is_better_recourse(ways, results(problem, solution))
    return Solution(either(is_worse, earlier.choose, solution.choose), solution.proven & ~is_worse)


def is_better_recourse(one: pd.DataFrame, other: pd.DataFrame) -> Array:
    """Row by row, in tables of results: `one` is likelier, or as likely and cheaper."""
    columns = ["probability", "expected cost"]
    (chance, cost), (other_chance, other_cost) = (own[columns].to_numpy().T for own in (one, other))
    is_cheaper = beats(other_cost, cost, _ROUNDING) & ~beats(other_chance, chance, _ROUNDING)
    return beats(chance, other_chance, _ROUNDING) | (is_cheaper & (chance > 0))
