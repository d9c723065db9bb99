"""What `policy=None` means: prove the best plan where that fits, and else search for one."""

from dataclasses import dataclass

import numpy as np

from agency._util.keys import Array
from agency.engine.exact.monotone import monotone_amounts
from agency.engine.exact.prove import prove, proven_first_steps
from agency.engine.exact.regions import branch_and_bound
from agency.engine.exact.walk import ProofLimits, Walk
from agency.engine.handover import handed_on
from agency.engine.outcomes import results
from agency.engine.problem import Problem, Solution
from agency.policies.amounts import AmountSearch
from agency.policies.mcts import MCTS

_ROWS = 20_000  # that a proof may take for one person
_SURE = 1 - 1e-12  # a chance above this differs from 1 by rounding


@dataclass(frozen=True)
class OnLadder(MCTS):
    """MCTS, with ten times as many rows for the proof that it tries first."""

    queries: int = 2000
    always_proves = True

    def proof_limits(self, problem: Problem) -> ProofLimits:
        if problem.reach is None or not problem.mdp.can_stop:
            early_rows = 0
        elif problem.is_unlimited:  # no search can follow, so no rows are kept for one
            early_rows = _ROWS
        else:
            early_rows = _ROWS - self.queries // 2
        return ProofLimits(_ROWS, early_rows, self.group_limits().most_megabytes)

    def _needs_search(self, problem: Problem, proof: Solution) -> Array:
        unproven = super()._needs_search(problem, proof) & (not problem.is_unlimited)
        if problem.reach is None or problem.mdp.outcomes == 1 or not unproven.any():
            return unproven
        # A search would hardly better a sure way in that the walk has passed.
        chance = results(problem.among(problem.people), proof)["probability"].to_numpy()
        return unproven & (chance < _SURE)


_SEARCH = AmountSearch(OnLadder())


@dataclass(frozen=True)
class Default(OnLadder):
    """Where actions have amounts, it does not keep to the ladder."""

    def plan(self, problem: Problem) -> Solution:
        if not problem.space.has_amounts:
            return super().plan(problem)
        return best_amounts(problem, self.proof_limits(problem)._replace(every_amount=True))

    def first_steps(self, problem: Problem) -> Array:
        if not problem.space.has_amounts:
            return super().first_steps(problem)
        limits = self.proof_limits(problem)._replace(every_amount=True)
        return proven_first_steps(problem, limits, _SEARCH.first_steps)


def best_amounts(problem: Problem, limits: ProofLimits) -> Solution:
    """Try every amount if that fits. If not, search, and try again within the cost of a way in."""

    def search(rest: Problem) -> Solution:
        found = _SEARCH.plan(rest)
        if not rest.wants_sure_way:
            return found
        ways = results(rest, found)
        has_way, costs = ways["reached"].to_numpy(), ways["cost"].to_numpy()
        budgets = np.minimum(rest.space.ticks.covering(costs[has_way]), rest.budget)
        return handed_on(rest, found, has_way, lambda own: _proof(own, limits, budgets))

    budgets = np.full(len(problem.people), problem.budget)
    if limits.early_rows:  # someone who is already past needs no walk
        budgets[problem.is_past(problem.ask(problem.people, problem.roots))] = 0
    proof = _proof(problem, limits, budgets)
    return handed_on(problem, proof, np.logical_not(proof.proven), search)


def _proof(problem: Problem, limits: ProofLimits, budgets: Array) -> Solution:
    if not monotone_amounts(problem.mdp, problem.reach):
        return prove(Walk(problem, limits, budgets=budgets))
    bounded = branch_and_bound(problem, limits, budgets)
    is_left = np.logical_not(bounded.proven)

    def walked(rest: Problem) -> Solution:
        return prove(Walk(rest, limits, budgets=budgets[is_left]))

    return handed_on(problem, bounded, is_left, walked)
