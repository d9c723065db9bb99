"""The true optimum of Eq. 3, by dynamic programming over (state, budget left).

    V(s, b) = max( D(s) if the person may end at s,
                   max over allowed a of  sum over s' of T(s' | s, a) V(s', b - cost(a)) )

The action that attains the maximum is pi*(s). It takes three steps: walk every state that can be
reached, score those at which a plan can end, and solve the equation from the last step backwards.
`engine/exact/` does those, and this file says how far it may go.

The paper had no optimum to measure against, so this policy is our addition.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from agency._util.arrays import Array
from agency._util.checks import check_positive
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.monotone import monotone_amounts
from agency.engine.exact.prove import prove, proven_step_values
from agency.engine.exact.steps_table import StepsTable, suits_table
from agency.engine.graph import TooLargeError
from agency.engine.groups import GroupLimits
from agency.engine.problem import Problem, Solution
from agency.policies.base import Policy
from agency.policies.default import best_amounts

_USUAL_MEGABYTES = 100  # for a group of people: small trees stay near the processor's cache
_ROWS_A_MEGABYTE = 50  # of a walk that may be given up, and so must leave most of the memory free
_AMOUNTS_A_MEGABYTE = 1000


@dataclass(frozen=True)
class Exact(Policy):
    """Scores every reachable state. Refuses if one person's do not fit in `megabytes`.

    Ties go to the lower expected cost, and then to the plan whose largest gain comes first. People
    share states, so each is charged an equal share of their group's rows, unless there are amounts
    or no budget.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Exact())["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    megabytes: float = 400
    tries_to_prove = True

    def __post_init__(self) -> None:
        check_positive("megabytes", self.megabytes)

    def group_limits(self) -> GroupLimits:
        usual = min(self.megabytes, _USUAL_MEGABYTES)
        return GroupLimits(usual_megabytes=usual, most_megabytes=self.megabytes)

    def plan(self, problem: Problem) -> Solution:
        early_rows = np.inf if problem.wants_certain_recourse or problem.is_unlimited else 0
        if problem.space.has_amounts:
            return self._with_amounts(problem, early_rows)
        if problem.is_unlimited:  # the states may have no end, so this walk may be given up
            return prove(ExhaustiveSearch(problem, ProofLimits(np.inf, early_rows, self.megabytes)))
        if suits_table(problem):
            table = _table_for(problem)
            choose, rows = table.policy(problem), table.rows(problem.budget)
        else:
            pooled = problem.pooled()
            choose = prove(
                ExhaustiveSearch(pooled, ProofLimits(early_rows=early_rows), shared=True)
            ).choose
            rows = pooled.queries.counts[0]
        return Solution(choose, proven=True, queries=rows / len(problem.person_of_start))

    def _with_amounts(self, problem: Problem, early_rows: float) -> Solution:
        limits = ProofLimits(self.megabytes * _AMOUNTS_A_MEGABYTE, early_rows, every_amount=True)
        # A search is of use only if its way in can make the walk fit.
        if early_rows or monotone_amounts(problem.mdp, problem.reach):
            solution = best_amounts(problem, limits)
        else:
            solution = prove(ExhaustiveSearch(problem, limits))
        if not (np.all(solution.proven) or problem.is_unlimited):
            _refuse(problem)
        return solution

    def first_step_values(self, problem: Problem) -> Array:
        if problem.space.has_amounts:
            rows = self.megabytes * _AMOUNTS_A_MEGABYTE
            return proven_step_values(problem, ProofLimits(rows, every_amount=True), _refuse)
        limits = ProofLimits(self.megabytes * _ROWS_A_MEGABYTE, megabytes=self.megabytes)
        return proven_step_values(problem, limits, super().first_step_values)


def _refuse(_: Problem) -> NoReturn:
    raise TooLargeError(
        "One person's amounts do not fit in Exact's megabytes. Raise those, or use the default "
        "policy, larger units or a lower budget."
    )


def _table_for(problem: Problem) -> StepsTable:
    """A call's largest budget comes first, and its table serves the others."""
    table: Any = problem.graph.memo.get(StepsTable)
    is_enough = table is not None and table.budget >= problem.budget
    if not (is_enough and np.isin(problem.roots, table.roots).all()):
        table = problem.graph.memo[StepsTable] = StepsTable(problem)
    return table
