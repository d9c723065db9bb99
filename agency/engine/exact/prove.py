"""A proof of the best plan: search exhaustively, score the terminal nodes, and solve.

Someone who only wants to be approved may be proven before their search is over. Now and then, the
unfinished search is solved twice:

    pessimistically   as if every node on its frontier led nowhere
    optimistically    as if every node on its frontier led straight to approval

The truth lies between the two, so a person for whom they agree is proven. This needs no end to the
budget, or to the states.
"""

from collections.abc import Callable, Iterator

import numpy as np

from agency._util.arrays import Mask, NodeIds, StepIds, Utilities, grown, joined
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.solve import Values, is_better, solve, terminal_values
from agency.engine.graph import NONE
from agency.engine.outcomes import results
from agency.engine.problem import STOP, Problem, Solution

# The depths at which an unfinished search is solved. They thin out, since each calls the model.
_CHECKED_DEPTHS = set(np.geomspace(1, 1001, 20).round().astype(int) - 1)  # 0, 1, 2, 3, 5, 8, ...
# Amounts are scored in bands of cost, which end at these fractions of the budget.
_COST_BANDS = 0.5 ** np.arange(6, 0, -1)


def prove(search: ExhaustiveSearch) -> Solution:
    """The optimum for all who are `proven`. The others get the best recourse that was seen."""
    best_step, _, proven = _Proof(search).run()
    return Solution(search.nodes.looked_up(best_step, otherwise=STOP), proven)


def proven_step_values(
    problem: Problem, limits: ProofLimits, otherwise: Callable[[Problem], Utilities]
) -> Utilities:
    """(people, actions): each action's Q-value at the start. `otherwise` serves the unproven.

    A first step may be a detour, so the search keeps the more expensive paths to a state too.
    """
    search = ExhaustiveSearch(problem, limits, detours=True)
    best_step, values, proven = _Proof(search).run()
    if problem.mdp.can_stop or proven.all():
        # Following the best plans has the model's answers at their ends checked.
        results(problem, Solution(search.nodes.looked_up(best_step, otherwise=STOP), proven))
    people = len(search.roots)
    q_values = np.full((people, len(problem.space.up_to)), np.nan)
    for layer in search.layers:
        first_steps = layer.take(np.flatnonzero(layer.parent < people))  # node i is person i's root
        action, _ = problem.space.parts(first_steps.step)
        expected = search.nodes.expected(values.goal, first_steps)
        np.fmax.at(q_values, (first_steps.parent, action), expected)
    unproven = np.flatnonzero(~proven)
    if len(unproven):
        q_values[unproven] = otherwise(problem.among(unproven))
    return q_values


class _Proof:
    """An exhaustive search, and the scores that are known of its nodes."""

    def __init__(self, search: ExhaustiveSearch) -> None:
        self._search = search
        self._nodes = search.nodes
        self._problem = search.problem
        self._utility = np.zeros(0)  # by node, with NaN where it has not been scored
        self._unscored = [np.zeros(0, int)]
        self._may_end_early = search.limits.scores_as_it_goes
        # If no step can fail, and nodes are scored in order of cost, the first approval is best.
        is_scored_by_cost = search.limits.every_amount or not search.problem.is_unlimited
        self._first_approval_is_best = search.nodes.richest_only and is_scored_by_cost

    def run(self) -> tuple[StepIds, Values, Mask]:
        """Each node's best step and its values, and the people for whom those are proven.

        There are three ways to search and score:

        - For the best score, find every node, and then score them all in one call.
        - For recourse, score the layers as they are found, and stop for whoever is settled.
        - For recourse with every amount, a layer's costs vary widely. So find every node first, and
          then score them in bands from the cheapest up, stopping in the same way.
        """
        search = self._search
        if search.limits.every_amount:
            search.run()
            for number, band in enumerate(self._cost_bands()):
                self._visit(number, band)  # a band takes the place of a layer
        else:
            search.run(self._visit)

        if self._may_end_early:
            # Someone whom the search gave up is still proven, if they have recourse that nothing
            # unexplored could beat. Their last layers may hold it, so those are scored too.
            self._score(search.fits | self._has_early_queries())
            search.finished |= self._settled(~search.fits)
        else:
            self._score(search.fits)
        best_step, values = self._solved(self._terminal_values())
        return best_step, values, search.fits | search.finished

    def _visit(self, depth: int, layer: NodeIds) -> None:
        """Before a layer is expanded, see whether anyone's search can end there."""
        self._unscored.append(layer)
        if self._may_end_early and (self._first_approval_is_best or depth in _CHECKED_DEPTHS):
            self._score(self._has_early_queries())
            self._search.finished |= self._settled(self._search.fits)

    def _has_early_queries(self) -> Mask:
        return self._search.queries_needed <= self._search.limits.early_queries

    def _cost_bands(self) -> Iterator[NodeIds]:
        search = self._search
        node = np.flatnonzero(search.fits[self._nodes.person[: len(self._nodes)]])
        budgets = search.budgets[self._nodes.person[node]]
        fraction_spent = search.spent(node) / np.maximum(budgets, 1)
        band = np.digitize(fraction_spent, _COST_BANDS, right=True)
        for number in range(len(_COST_BANDS) + 1):
            yield node[band == number]

    def _score(self, people: Mask) -> None:
        """Score these people's new terminal nodes, in one call to the model."""
        node = np.concatenate(self._unscored)
        node = node[~self._search.finished[self._nodes.person[node]]]
        is_due = people[self._nodes.person[node]]
        self._unscored = [node[~is_due]]
        node = node[is_due]
        if not self._problem.mdp.can_stop:  # only a node with no step is terminal
            parents = np.concatenate([node[:0], *(layer.parent for layer in self._search.layers)])
            node = node[~np.isin(node, parents, kind="table")]
        person, state, _ = self._nodes.situations(node)
        self._utility = grown(self._utility, len(self._nodes), np.nan)
        self._utility[node] = self._problem.ask(person, state)
        if self._may_end_early:  # nobody need go on from a node at which they are approved
            self._search.close(node[self._problem.is_approved(self._utility[node])])

    def _terminal_values(self) -> Values:
        """Where a search may end early, an unscored node is put at the threshold, so is denied."""
        if_unscored = self._problem.threshold if self._may_end_early else np.nan
        utility = np.where(np.isnan(self._utility), if_unscored, self._utility)
        return terminal_values(self._nodes, utility)

    def _settled(self, among: Mask) -> Mask:
        """Which of these people have recourse that no unexpanded or unscored node could improve."""
        search = self._search
        person = self._nodes.person[: len(self._nodes)]
        utility = self._utility[: len(person)]
        has_recourse = np.zeros_like(among)
        has_recourse[person[self._problem.is_approved(utility)]] = True
        has_recourse &= among & ~search.finished
        if self._first_approval_is_best or not has_recourse.any():
            return has_recourse

        terminal = self._terminal_values()
        terminal.goal[:-1] *= has_recourse[person]  # so that no work goes into the others
        _, pessimistic = self._solved(terminal)

        def suppose_approved(node: NodeIds, further_cost: float) -> None:
            node = node[has_recourse[person[node]]]
            terminal.goal[node] = 1
            terminal.saving[node] = -further_cost

        suppose_approved(search.frontier(), further_cost=self._problem.space.prices.min())
        suppose_approved(np.flatnonzero(np.isnan(utility)), further_cost=0)
        _, optimistic = self._solved(terminal)

        hoped = optimistic.at(search.roots)
        known = pessimistic.at(search.roots)
        may_improve = is_better(
            self._problem, (hoped.goal, hoped.saving), (known.goal, known.saving)
        )
        return has_recourse & ~may_improve

    def _solved(self, terminal: Values) -> tuple[StepIds, Values]:
        check_tries_end(self._search)
        return solve(self._nodes, self._search.layers, terminal)


def check_tries_end(search: ExhaustiveSearch) -> None:
    """Raise an error if a stochastic step lies on a cycle, as can happen with no budget.

    A step that can be tried again and again has no last attempt to reason back from.
    """
    if not (search.problem.is_unlimited and search.problem.mdp.outcomes > 1 and search.layers):
        return
    from scipy.sparse import csgraph, csr_array  # slow to import, and seldom needed

    parent, step, child = joined(search.layers)
    transition, outcome = np.nonzero(child != NONE)
    source = parent[transition]
    target = child[transition, outcome]
    shape = (len(search.nodes), len(search.nodes))
    links = csr_array((np.ones(len(source), bool), (source, target)), shape=shape)
    _, component = csgraph.connected_components(links, connection="strong")
    is_on_cycle = component[source] == component[target]
    is_stochastic = child[transition, 1] != NONE
    endless = step[transition[is_on_cycle & is_stochastic]]
    if len(endless):
        raise ValueError(
            f"Action {search.problem.space.grid()[endless[0]]!r} can fail and be tried again "
            "without end. With no budget, limit its tries, as in Action(..., tries=1)."
        )
