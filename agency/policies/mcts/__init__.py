"""Monte Carlo tree search (MCTS) for Eq. 3, when only a few of the reachable states can be scored.

Read `simulations.py` first. It has the search's main loop, and its four phases.

simulations   select, expand, roll out and back up, and how they differ from the textbook's
tree          the values that are known so far, and how selection draws from them
batches       the schedule: who runs how many simulations at once, and at what temperature
opening       the first simulations, which follow plans from what-if curves
plan_queue    the steps that a roll-out has yet to try

The search takes no notice of amounts, which are actions with a size. Each size on the amount grid
is just one more action to it. So its *actions* are what the engine calls steps, and are `StepIds`.
"""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Mask, Utilities
from agency._util.checks import check_count, shown
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.prove import prove, proven_step_values
from agency.engine.groups import GroupLimits
from agency.engine.handover import handed_on
from agency.engine.problem import Problem, Solution
from agency.policies.base import Policy
from agency.policies.mcts.simulations import searched

_QUERIES_A_GROUP = 250_000  # over all who are searched for at once; this bounds the tree's memory
_STATES_A_QUERY = 3  # a simulation passes through states that are never scored
_QUERIES_A_MEGABYTE = 100  # many queries need a large tree, which is no reason for an error


@dataclass(frozen=True)
class MCTS(Policy):
    """Monte Carlo tree search, which is the paper's planner.

    By default it first tries the exact solver, and searches only for those whom that does not suit.
    A failed proof and some plans from what-if curves share up to half of its queries. The rest go
    to simulations that vary the best plans so far.

    Parameters
    ----------
    queries : int, default 1000
        The most distinct rows that it may score for each person.
    prove : bool, default True
        If true, a person whose reachable states all fit within `queries` is solved exactly, and
        their plan is `proven`. That also needs their states to fit in memory. With amounts it is
        exact over only 8 sizes of each, and so is never `proven`. If false, the search always runs,
        and proves nothing.

    See Also
    --------
    Exact : Score every reachable state.

    Notes
    -----
    With `prove`, it first estimates how many states a person can reach, and skips the exact
    solution if they clearly exceed `queries`. That estimate misleads less than once in a million.

    With stochastic actions, working out the advice's expected score can take further queries. After
    an unlikely outcome that it has not explored, it advises stopping or, if nobody may stop, the
    action that did best in its simulations. It chooses from 8 evenly spaced sizes of each amount.

    Examples
    --------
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
        return GroupLimits(
            people=max(1, _QUERIES_A_GROUP // self.queries),
            most_megabytes=max(GroupLimits().usual_megabytes, self.queries / _QUERIES_A_MEGABYTE),
            states=_STATES_A_QUERY * self.queries,
        )

    def plan(self, problem: Problem) -> Solution:
        if not self.prove:
            return _search(problem, self.queries, np.inf)
        proof = prove(ExhaustiveSearch(problem, self._proof_limits(problem)))
        unproven = np.logical_not(proof.proven)
        return or_search(problem, proof, unproven, queries=self.queries, most_queries=self.queries)

    def first_step_values(self, problem: Problem) -> Utilities:
        if not self.prove:
            return super().first_step_values(problem)
        return proven_step_values(problem, self._proof_limits(problem), super().first_step_values)

    def _proof_limits(self, problem: Problem) -> ProofLimits:
        """If the proof fails, at least half of the queries must be left for the search."""
        early_queries = self.queries - self.queries // 2 if problem.wants_certain_recourse else 0
        return ProofLimits(self.queries, early_queries, self.group_limits().most_megabytes)


def or_search(
    problem: Problem, proof: Solution, needs_search: Mask, queries: int, most_queries: int
) -> Solution:
    """The proof's plans, except that those who need a search get one, as in `_search`."""

    def search(rest: Problem) -> Solution:
        return _search(rest, queries, most_queries)

    choose, proven, _ = handed_on(problem, proof, needs_search, search)
    # The best plan with a few sizes of each amount need not be the best of all.
    return Solution(choose, proven & (not problem.space.has_amounts))


def _search(problem: Problem, queries: int, most_queries: float) -> Solution:
    """Each person gets so many more `queries`, but never more than `most_queries` in all."""
    query_limit = np.minimum(problem.queries.counts + queries, most_queries)
    return Solution(searched(problem, query_limit, queries).policy())
