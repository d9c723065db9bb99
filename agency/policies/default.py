"""What `policy=None` means: find the exact optimum where that fits, and otherwise search.

A plan that is known to be optimal is *proven*.

    actions        the proof                                    the search
    ordinary       an exhaustive search of every state          MCTS
    with amounts   branch and bound, or else every amount       `amounts.py`
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from agency._util.arrays import IntegerCosts, Mask, Utilities
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.monotone import monotone_amounts
from agency.engine.exact.prove import prove, proven_step_values
from agency.engine.exact.regions import branch_and_bound
from agency.engine.groups import GroupLimits
from agency.engine.handover import handed_on
from agency.engine.outcomes import results
from agency.engine.problem import Problem, Solution
from agency.policies.amounts import search_amounts, search_step_values
from agency.policies.base import Policy
from agency.policies.mcts import MCTS, or_search

_SEARCH_QUERIES = 2000  # for one person
_MOST_QUERIES = 20_000  # for one person's proof and search together
_CERTAIN = 1 - 1e-12  # a probability above this differs from 1 by rounding


@dataclass(frozen=True)
class Default(Policy):
    """Prove the best plan, or else search. `on_grid` keeps to a few sizes of each amount."""

    on_grid: bool = False
    tries_to_prove = True

    def plan(self, problem: Problem) -> Solution:
        limits = self._proof_limits(problem)
        if limits.every_amount:
            return best_amounts(problem, limits)
        proof = prove(ExhaustiveSearch(problem, limits))
        needs_search = _needs_search(problem, proof)
        return or_search(problem, proof, needs_search, _SEARCH_QUERIES, _MOST_QUERIES)

    def first_step_values(self, problem: Problem) -> Utilities:
        limits = self._proof_limits(problem)
        if limits.every_amount:
            search = partial(search_step_values, on_grid=Default(on_grid=True))
            return proven_step_values(problem, limits, search)
        return proven_step_values(problem, limits, super().first_step_values)

    def group_limits(self) -> GroupLimits:
        return MCTS(_SEARCH_QUERIES).group_limits()

    def _proof_limits(self, problem: Problem) -> ProofLimits:
        """A proof of recourse makes queries as it goes, and must leave enough for a search."""
        reserved = 0 if problem.is_unlimited else _SEARCH_QUERIES // 2
        return ProofLimits(
            queries=_MOST_QUERIES,
            early_queries=_MOST_QUERIES - reserved if problem.wants_recourse else 0,
            megabytes=self.group_limits().most_megabytes,
            every_amount=problem.space.has_amounts and not self.on_grid,
        )


def _needs_search(problem: Problem, proof: Solution) -> Mask:
    """Whoever is unproven, unless there is no budget, or their plan is already certain to work."""
    unproven = np.logical_not(proof.proven) & (not problem.is_unlimited)
    if problem.reach is None or problem.mdp.outcomes == 1 or not unproven.any():
        return unproven
    each_once = problem.among(problem.people)  # so that the table has a row for each person
    probability = results(each_once, proof)["probability"].to_numpy()
    return unproven & (probability < _CERTAIN)


def best_amounts(problem: Problem, limits: ProofLimits) -> Solution:
    """Prove the best plan over every size of each amount, or else search for a good one."""
    budgets = problem.full_budgets()
    if limits.scores_as_it_goes:  # someone who is already approved needs no search
        budgets[problem.is_approved(problem.ask(problem.people, problem.start_states))] = 0
    proof = _prove_amounts(problem, limits, budgets)
    unproven = np.logical_not(proof.proven)
    return handed_on(problem, proof, unproven, partial(_search_then_prove, limits=limits))


def _search_then_prove(problem: Problem, limits: ProofLimits) -> Solution:
    """A plan that is certain to work caps the cost, so a proof of the cheapest may now fit."""
    found = search_amounts(problem, Default(on_grid=True))
    if not problem.wants_certain_recourse:
        return found
    table = results(problem, found)
    has_recourse = table["reached"].to_numpy()
    costs = table["cost"].to_numpy()[has_recourse]
    budgets = np.minimum(problem.space.cost_units.covering(costs), problem.budget)
    prove_within = partial(_prove_amounts, limits=limits, budgets=budgets)
    return handed_on(problem, found, has_recourse, prove_within)


def _prove_amounts(problem: Problem, limits: ProofLimits, budgets: IntegerCosts) -> Solution:
    """By branch and bound where amounts are monotone, and otherwise by trying every amount."""
    if not monotone_amounts(problem.mdp, problem.reach):
        return prove(ExhaustiveSearch(problem, limits, budgets=budgets))
    bounded = branch_and_bound(problem, limits, budgets)
    unproven = np.logical_not(bounded.proven)

    def try_every_amount(rest: Problem) -> Solution:
        return prove(ExhaustiveSearch(rest, limits, budgets=budgets[unproven]))

    return handed_on(problem, bounded, unproven, try_every_amount)
