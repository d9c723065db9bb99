"""What `policy=None` means: prove the best plan where that fits, and else search for one.

For ordinary actions the proof is a walk of every state, and the search is MCTS. For amounts the
proof is branch and bound or a walk of every amount, and the search is that of `amounts.py`.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from agency._util.arrays import Array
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

_PROOF_ROWS, _SEARCH_ROWS = 20_000, 2000  # for one person; the first includes the second
_SURE = 1 - 1e-12  # a chance above this differs from 1 by rounding


@dataclass(frozen=True)
class Default(Policy):
    """Prove it, or else search. `on_grid` keeps to a few sizes of each amount."""

    on_grid: bool = False
    tries_to_prove = True

    def plan(self, problem: Problem) -> Solution:
        if (limits := self._proof_limits(problem)).every_amount:
            return best_amounts(problem, limits)
        proof = prove(ExhaustiveSearch(problem, limits))
        return or_search(problem, proof, _needs_search(problem, proof), _SEARCH_ROWS, _PROOF_ROWS)

    def first_step_values(self, problem: Problem) -> Array:
        if (limits := self._proof_limits(problem)).every_amount:
            search = partial(search_step_values, on_grid=Default(on_grid=True))
            return proven_step_values(problem, limits, search)
        return proven_step_values(problem, limits, super().first_step_values)

    def group_limits(self) -> GroupLimits:
        return MCTS(_SEARCH_ROWS).group_limits()

    def _proof_limits(self, problem: Problem) -> ProofLimits:
        """A proof of a way in scores *early* rows, before it knows whether it will fit.

        It must leave enough for a search, if there can be one.
        """
        reserved = 0 if problem.is_unlimited else _SEARCH_ROWS // 2
        early_rows = _PROOF_ROWS - reserved if problem.wants_recourse else 0
        every_amount = problem.space.has_amounts and not self.on_grid
        megabytes = self.group_limits().most_megabytes
        return ProofLimits(_PROOF_ROWS, early_rows, megabytes, every_amount)


def _needs_search(problem: Problem, proof: Solution) -> Array:
    """Whoever is unproven, unless there is no budget, or their plan already gets past surely."""
    unproven = np.logical_not(proof.proven) & (not problem.is_unlimited)
    if problem.reach is None or problem.mdp.outcomes == 1 or not unproven.any():
        return unproven
    chance = results(problem.among(problem.people), proof)["probability"].to_numpy()
    return unproven & (chance < _SURE)


def best_amounts(problem: Problem, limits: ProofLimits) -> Solution:
    """Prove it, or else search, over every size of each amount."""
    budgets = np.full(len(problem.people), problem.budget)
    if limits.early_rows:  # someone who is already past needs no walk
        budgets[problem.is_approved(problem.ask(problem.people, problem.roots))] = 0
    proof = _prove_amounts(problem, limits, budgets)
    return handed_on(problem, proof, np.logical_not(proof.proven), partial(_search, limits=limits))


def _search(problem: Problem, limits: ProofLimits) -> Solution:
    """A sure way in caps the cost, so that a proof of the cheapest may now fit after all."""
    found = search_amounts(problem, Default(on_grid=True))
    if not problem.wants_certain_recourse:
        return found
    ways = results(problem, found)
    has_way, costs = ways["reached"].to_numpy(), ways["cost"].to_numpy()
    budgets = np.minimum(problem.space.cost_units.covering(costs[has_way]), problem.budget)
    return handed_on(problem, found, has_way, lambda rest: _prove_amounts(rest, limits, budgets))


def _prove_amounts(problem: Problem, limits: ProofLimits, budgets: Array) -> Solution:
    """By branch and bound where amounts are monotone, and otherwise by trying every amount."""
    if not monotone_amounts(problem.mdp, problem.reach):
        return prove(ExhaustiveSearch(problem, limits, budgets=budgets))
    bounded = branch_and_bound(problem, limits, budgets)
    who = np.logical_not(bounded.proven)
    return handed_on(
        problem, bounded, who, lambda r: prove(ExhaustiveSearch(r, limits, budgets=budgets[who]))
    )
