"""The true optimum of Eq. 3, by dynamic programming over (state, budget left).

It takes three steps: find every state that can be reached, score those at which a plan can end, and
solve Bellman's equation from the last step backwards. `engine/exact/` does those, and opens with
the equation. This file picks the method, and says how much memory it may take. For amounts it
calls `best_amounts` in `default.py`, which uses branch and bound where they are monotone.

The paper had no optimum to measure against, so this policy is our addition.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from agency._util.arrays import Utilities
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
_QUERIES_A_MEGABYTE = 50  # for a search that may be given up, and so must leave most memory free
_AMOUNTS_A_MEGABYTE = 1000  # combinations of amounts


@dataclass(frozen=True)
class Exact(Policy):
    """The optimal policy, found by scoring every reachable state.

    Every plan is `proven`, unless there is no budget and the search outgrows `megabytes` or 1,000
    steps. Ties go to the lower expected cost, then with `reach` to the better score on approval,
    and then to the plan whose largest gain comes first.

    Parameters
    ----------
    megabytes : float, default 400
        The memory that one person's reachable states may fill. Solving them can take a few times
        as much. With amounts, it tries up to 1,000 combinations for each megabyte.

    Raises
    ------
    ValueError
        While it advises, if one person's states do not fit. Unless it scores as it goes (see
        Notes), that comes before their rows are scored, although other people's may have been.

    See Also
    --------
    MCTS : Search within a limit on queries.

    Notes
    -----
    People share states, so each is charged an equal share of their group's queries, unless there
    are amounts or no budget. With no budget, or with `reach` and only deterministic actions, it
    scores as it goes, from the cheapest plan up. It is quickest for deterministic actions of equal
    cost, with no `reach` and at most 32 steps.

    Examples
    --------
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
        scores_as_it_goes = problem.wants_certain_recourse or problem.is_unlimited
        early_queries = np.inf if scores_as_it_goes else 0
        if problem.space.has_amounts:
            return self._with_amounts(problem, early_queries)
        if problem.is_unlimited:  # the states may have no end, so this search may be given up
            limits = ProofLimits(early_queries=early_queries, megabytes=self.megabytes)
            return prove(ExhaustiveSearch(problem, limits))
        if suits_table(problem):
            table = _table_for(problem)
            choose = table.policy(problem)
            queries = table.queries(problem.budget)
        else:
            pooled = problem.pooled()
            limits = ProofLimits(early_queries=early_queries)
            choose = prove(ExhaustiveSearch(pooled, limits, shared=True)).choose
            queries = pooled.queries.counts[0]
        # Neither method gives anyone up. Too many states raise an error, and `ActionSpace` has
        # checked that the budget buys no more steps than a search can take.
        return Solution(choose, proven=True, queries=queries / len(problem.person_of_start))

    def _with_amounts(self, problem: Problem, early_queries: float) -> Solution:
        limits = self._limits_with_amounts(early_queries)
        # A heuristic search is of use only if the recourse that it finds can make a proof fit.
        if limits.scores_as_it_goes or monotone_amounts(problem.mdp, problem.reach):
            solution = best_amounts(problem, limits)
        else:
            solution = prove(ExhaustiveSearch(problem, limits))
        if not (np.all(solution.proven) or problem.is_unlimited):
            _raise_too_many_amounts(problem)
        return solution

    def _limits_with_amounts(self, early_queries: float) -> ProofLimits:
        combinations = self.megabytes * _AMOUNTS_A_MEGABYTE  # each takes at most one query
        return ProofLimits(queries=combinations, early_queries=early_queries, every_amount=True)

    def first_step_values(self, problem: Problem) -> Utilities:
        if problem.space.has_amounts:
            limits = self._limits_with_amounts(early_queries=0)
            return proven_step_values(problem, limits, _raise_too_many_amounts)
        limits = ProofLimits(self.megabytes * _QUERIES_A_MEGABYTE, megabytes=self.megabytes)
        return proven_step_values(problem, limits, super().first_step_values)


def _raise_too_many_amounts(_: Problem) -> NoReturn:
    raise TooLargeError(
        "One person's amounts do not fit in Exact's megabytes. Raise those, or use the default "
        "policy, larger units or a lower budget."
    )


def _table_for(problem: Problem) -> StepsTable:
    """A call's largest budget comes first, and its table serves the others."""
    table: Any = problem.graph.memo.get(StepsTable)
    is_deep_enough = table is not None and table.budget >= problem.budget
    if not (is_deep_enough and np.isin(problem.start_states, table.roots).all()):
        table = StepsTable(problem)
        problem.graph.memo[StepsTable] = table
    return table
