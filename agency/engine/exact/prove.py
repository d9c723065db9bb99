"""The one exact solver: walk, score the terminal states, and solve.

Someone who only wants to get past a threshold may be proven before their walk is over. It is
solved twice now and then: once as if its frontier led nowhere, and once as if that led straight
past. The truth lies between the two, so a person for whom they agree is proven. This needs no end
to the budget, or to the states.
"""

from collections.abc import Callable, Iterable

import numpy as np

from agency._util.arrays import Array, grown, joined
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.solve import Values, is_better, solve, terminal_values
from agency.engine.graph import NONE
from agency.engine.outcomes import results
from agency.engine.problem import STOP, Problem, Solution

# The layers at which an unfinished walk is solved. They thin out, since each is a model call.
_CHECKS = set(np.geomspace(1, 1001, 20).round().astype(int) - 1)  # 0, 1, 2, 3, 5, 8, ...
_BANDS = 0.5 ** np.arange(6, 0, -1)  # shares of the budget, by which amounts are scored


def prove(walk: ExhaustiveSearch) -> Solution:
    """The optimum for all who are `proven`. The others get the best way in that was seen."""
    best, _, proven = _Proof(walk).run()
    return Solution(walk.nodes.looked_up(best, otherwise=STOP), proven)


def proven_step_values(
    problem: Problem, limits: ProofLimits, otherwise: Callable[[Problem], Array]
) -> Array:
    """The Q-value of each action at the start: (people, actions). `otherwise` serves the unproven.

    A first step may be a detour, so the walk keeps the dearer ways to a state as well.
    """
    walk = ExhaustiveSearch(problem, limits, detours=True)
    best, values, proven = _Proof(walk).run()
    if problem.mdp.can_stop or proven.all():  # so that the best plans' promises are checked
        results(problem, Solution(walk.nodes.looked_up(best, otherwise=STOP), proven))
    q_values = np.full((len(walk.roots), len(problem.space.up_to)), np.nan)
    for layer in walk.layers:
        own = layer.take(np.flatnonzero(layer.parent < len(walk.roots)))
        places = own.parent, problem.space.parts(own.step)[0]
        np.fmax.at(q_values, places, walk.nodes.expected(values.goal, own))
    if len(rest := np.flatnonzero(~proven)):
        q_values[rest] = otherwise(problem.among(rest))
    return q_values


class _Proof:
    """A walk, and the scores that are known of its nodes."""

    def __init__(self, walk: ExhaustiveSearch) -> None:
        self._walk, self._nodes, self._problem = walk, walk.nodes, walk.problem
        self._utility, self._unscored = np.zeros(0), [np.zeros(0, int)]
        self._may_end_early = walk.limits.early_rows > 0
        # If nodes are scored in order of their cost, the first sure way in is the best.
        is_by_cost = walk.limits.every_amount or not walk.problem.is_unlimited
        self._first_is_best = walk.nodes.richest_only and is_by_cost

    def run(self) -> tuple[Array, Values, Array]:
        """Each node's best step and its values, and the people for whom those are proven."""
        walk = self._walk
        if walk.limits.every_amount:  # these are walked in full, and scored from the cheapest up
            walk.run()
            for depth, band in enumerate(self._bands()):
                self._visit(depth, band)
        else:
            walk.run(self._visit)
        if self._may_end_early:  # the last layers of someone who was given up may hold a way in
            self._score(walk.fits | (walk.rows <= walk.limits.early_rows))
            walk.finished |= self._settled(~walk.fits)
        else:
            self._score(walk.fits)
        return *self._solved(self._terminal_values()), walk.fits | walk.finished

    def _visit(self, depth: int, layer: Array) -> None:
        self._unscored.append(layer)
        if self._may_end_early and (self._first_is_best or depth in _CHECKS):
            self._score(self._walk.rows <= self._walk.limits.early_rows)
            self._walk.finished |= self._settled(self._walk.fits)

    def _bands(self) -> Iterable[Array]:
        walk = self._walk
        node = np.flatnonzero(walk.fits[self._nodes.person[: len(self._nodes)]])
        share = walk.spent(node) / np.maximum(walk.budgets[self._nodes.person[node]], 1)
        band = np.digitize(share, _BANDS, right=True)
        return (node[band == number] for number in range(len(_BANDS) + 1))

    def _score(self, people: Array) -> None:
        """Ask about these people's new terminal states, in one call."""
        node = np.concatenate(self._unscored)
        node = node[~self._walk.finished[self._nodes.person[node]]]
        is_due = people[self._nodes.person[node]]
        self._unscored, node = [node[~is_due]], node[is_due]
        if not self._problem.mdp.can_stop:
            parents = np.concatenate([node[:0], *(layer.parent for layer in self._walk.layers)])
            node = node[~np.isin(node, parents, kind="table")]
        self._utility = grown(self._utility, len(self._nodes), np.nan)
        self._utility[node] = self._problem.ask(*self._nodes.situations(node)[:2])
        if self._may_end_early:  # nobody need go on from a node that is past
            self._walk.close(node[self._problem.is_approved(self._utility[node])])

    def _terminal_values(self) -> Values:
        """Where a walk may end early, a node that is not scored counts as just short."""
        unknown = self._problem.threshold if self._may_end_early else np.nan
        utility = np.where(np.isnan(self._utility), unknown, self._utility)
        return terminal_values(self._nodes, utility)

    def _settled(self, among: Array) -> Array:
        """Which of these people have a way in that no unwalked or unscored node could better."""
        walk, person = self._walk, self._nodes.person[: len(self._nodes)]
        has_way = np.zeros_like(among)
        has_way[person[self._problem.is_approved(self._utility[: len(person)])]] = True
        has_way &= among & ~walk.finished
        if self._first_is_best or not has_way.any():
            return has_way
        terminals = self._terminal_values()
        terminals.goal[:-1] *= has_way[person]
        _, least = self._solved(terminals)
        # At best, a frontier node is a cheapest step away, and an unscored one is already past.
        unscored = np.flatnonzero(np.isnan(self._utility[: len(person)]))
        for node, saving in [(walk.frontier(), -self._problem.space.prices.min()), (unscored, 0)]:
            node = node[has_way[person[node]]]
            terminals.goal[node], terminals.saving[node] = 1, saving
        _, most = self._solved(terminals)
        hoped, known = most.at(walk.roots), least.at(walk.roots)
        return has_way & ~is_better(self._problem, hoped[:2], known[:2])

    def _solved(self, terminals: Values) -> tuple[Array, Values]:
        refuse_endless_tries(self._walk)
        return solve(self._nodes, self._walk.layers, terminals)


def refuse_endless_tries(walk: ExhaustiveSearch) -> None:
    """A gamble that can be taken again and again has no last try to reason back from."""
    if not (walk.problem.is_unlimited and walk.problem.mdp.outcomes > 1 and walk.layers):
        return
    from scipy.sparse import csgraph, csr_array  # slow to import, and seldom needed

    parent, step, child = joined(walk.layers)
    row, outcome = np.nonzero(child != NONE)
    ends, size = (parent[row], child[row, outcome]), len(walk.nodes)
    links = csr_array((np.ones(len(row), bool), ends), shape=(size, size))
    loop = csgraph.connected_components(links, connection="strong")[1]
    if len(endless := step[row[(loop[ends[0]] == loop[ends[1]]) & (child[row, 1] != NONE)]]):
        raise ValueError(
            f"Action {walk.problem.space.grid()[endless[0]]!r} can fail and be tried again "
            "without end. With no budget, limit its tries, as in Action(..., tries=1)."
        )
