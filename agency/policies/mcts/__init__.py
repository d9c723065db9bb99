"""Monte Carlo tree search for Eq. 3, when only a few of the reachable rows can be scored.

trials    the four steps of a trial, and how they differ from the textbook's
opening   the first trials, from what-if curves, unlocked actions and splits of the budget
waves     who runs how many trials at once, and how boldly
tree      the values that are known so far

`plan_queue` holds the steps that a roll-out has yet to try.
"""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Array
from agency._util.checks import check_count, shown
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.prove import prove, proven_step_values
from agency.engine.groups import GroupLimits
from agency.engine.handover import handed_on
from agency.engine.problem import Problem, Solution
from agency.policies.base import Policy
from agency.policies.mcts.simulations import searched

_ROWS_A_GROUP = 250_000  # over all who are searched for at once; this bounds the tree's memory
_STATES_A_ROW = 3  # a trial passes through states that are never scored
_ROWS_A_MEGABYTE = 100  # many queries need a large tree, and are not refused for that


@dataclass(frozen=True)
class MCTS(Policy):
    """Monte Carlo tree search, which plans with at most `queries` distinct rows for each person.

    It starts from what-if curves, as far as half of those rows pay for them.
    With `prove`, a person whose reachable rows all fit in that number is solved exactly and
    marked `proven`. With `prove=False` the search always runs, and proves nothing. Under chance,
    working out the advice's expected score can take further rows.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> search = ag.MCTS(queries=50, prove=False)
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=search)["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    queries: int = 1000
    prove: bool = True

    def __post_init__(self) -> None:
        check_count("queries", self.queries)
        if not isinstance(self.prove, bool | np.bool_):
            raise TypeError(f"prove must be True or False, not {shown(self.prove)}.")

    def group_limits(self) -> GroupLimits:
        megabytes = max(GroupLimits().usual_megabytes, self.queries / _ROWS_A_MEGABYTE)
        people, states = max(1, _ROWS_A_GROUP // self.queries), _STATES_A_ROW * self.queries
        return GroupLimits(people, most_megabytes=megabytes, states=states)

    def plan(self, problem: Problem) -> Solution:
        if not self.prove:
            return _search(problem, self.queries, np.inf)
        proof = prove(ExhaustiveSearch(problem, self._proof_limits(problem)))
        return or_search(problem, proof, np.logical_not(proof.proven), self.queries, self.queries)

    def first_step_values(self, problem: Problem) -> Array:
        if not self.prove:
            return super().first_step_values(problem)
        return proven_step_values(problem, self._proof_limits(problem), super().first_step_values)

    def _proof_limits(self, problem: Problem) -> ProofLimits:
        """If the proof fails, at least half of the queries must be left for the search."""
        early_rows = self.queries - self.queries // 2 if problem.wants_certain_recourse else 0
        return ProofLimits(self.queries, early_rows, self.group_limits().most_megabytes)


def or_search(problem: Problem, proof: Solution, who: Array, queries: int, rows: int) -> Solution:
    """The proof's plans, but those of a search for the people who are marked in `who`."""
    choose, proven, _ = handed_on(problem, proof, who, lambda rest: _search(rest, queries, rows))
    # The best plan on the ladder need not be the best of all.
    return Solution(choose, proven & (not problem.space.has_amounts))


def _search(problem: Problem, queries: int, rows: float) -> Solution:
    """Each person gets so many more `queries`, but never more than so many `rows` in all."""
    limit = np.minimum(problem.queries.counts + queries, rows)
    return Solution(searched(problem, limit, queries).policy())
