"""Lets one planner take over where another has given up, without losing recourse that was found.

Nobody's plan stays `proven` beside better recourse that they could afford.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from agency._util.arrays import IntegerCosts, Mask, PersonIds, StateIds, StepIds
from agency.engine.outcomes import results
from agency.engine.problem import STOP, Problem, Solution, beats, either

_ROUNDING = 1e-9  # the fraction by which two sums of the same costs or probabilities may differ


def handed_on(
    problem: Problem, first: Solution, is_handed_on: Mask, planner: Callable[[Problem], Solution]
) -> Solution:
    """`first`, except that `planner` takes over the people who are marked."""
    if not is_handed_on.any():
        return first
    old_number = np.flatnonzero(is_handed_on)  # those people are numbered anew in `rest`
    new_number = is_handed_on.cumsum() - 1
    rest = problem.among(old_number)
    second = planner(rest)
    if problem.wants_recourse:

        def first_for_rest(
            person: PersonIds, state: StateIds, budget_left: IntegerCosts
        ) -> StepIds:
            return first.choose(old_number[person], state, budget_left)

        second = _unless_worse(rest, second, Solution(first_for_rest))
    proven = np.broadcast_to(first.proven, len(is_handed_on)).copy()
    proven[is_handed_on] = second.proven

    def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
        step = np.full(len(person), STOP)
        moved = is_handed_on[person]
        step[~moved] = first.choose(person[~moved], state[~moved], budget_left[~moved])
        step[moved] = second.choose(new_number[person[moved]], state[moved], budget_left[moved])
        return step

    return Solution(choose, proven)


def _unless_worse(problem: Problem, later: Solution, earlier: Solution) -> Solution:
    """The later solution, except for anyone to whom the earlier one gave better recourse."""
    earlier_results = results(problem, earlier)
    if not earlier_results["reached"].any():
        return later
    is_worse = is_better_recourse(earlier_results, results(problem, later))
    return Solution(either(is_worse, earlier.choose, later.choose), later.proven & ~is_worse)


def is_better_recourse(one: pd.DataFrame, other: pd.DataFrame) -> Mask:
    """Row by row, in two tables of results: `one` is likelier to work, or as likely and cheaper."""
    probability = one["probability"].to_numpy()
    other_probability = other["probability"].to_numpy()
    is_likelier = beats(probability, other_probability, _ROUNDING)
    is_as_likely = ~beats(other_probability, probability, _ROUNDING) & (probability > 0)
    costs = one["expected cost"].to_numpy()
    is_cheaper = beats(other["expected cost"].to_numpy(), costs, _ROUNDING)
    return is_likelier | (is_as_likely & is_cheaper)
