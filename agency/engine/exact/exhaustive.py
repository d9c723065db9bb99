"""An exhaustive search: it finds every node that people can reach. It makes no queries."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Counts,
    IntegerCosts,
    NodeIds,
    PersonIds,
    StepIds,
    grown,
    in_batches,
    rank_within,
)
from agency.engine.cost_units import MOST_STEPS
from agency.engine.exact.sizes import too_many_amounts, too_many_rows
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Problem
from agency.engine.queries import Queries

_NODES_A_QUERY = 20  # hidden state, or many orders of amounts, can stand behind one scored row
_MEMORY_HEADROOM = 3  # a search that is given up must leave memory for MCTS, and for another proof
_BYTES_AT_ONCE = 48e6
_TRANSITION_BYTES = 40


class ProofLimits(NamedTuple):
    """What a proof may take for one person, before it gives up on them."""

    queries: float = np.inf  # with `every_amount`, this also caps the combinations of amounts
    early_queries: float = 0  # that may be made before it is known whether the proof will fit
    megabytes: float = np.inf
    every_amount: bool = False  # if false, it tries only the few sizes on the amount grid

    @property
    def scores_as_it_goes(self) -> bool:
        """Whether nodes are scored during the search, so that finding recourse can end it early."""
        return self.early_queries > 0


class ExhaustiveSearch:
    """Grows the nodes outwards from each person's start, the cheapest first.

    The nodes are expanded in *layers*, by how much has been spent to reach them. A layer is as wide
    as the cheapest step, so no node leads to another in the same layer. When a layer's turn comes,
    the cheapest path to each of its nodes is therefore known, as in Dijkstra's algorithm. With no
    budget, or with every amount, a layer is simply one more step.

    Parameters
    ----------
    detours : bool
        Keep the more expensive paths to a state too, even where they cannot be part of a best plan.
    shared : bool
        Let people use one another's nodes. It has no effect where only the cheapest path to a state
        is kept, since that path differs by person.
    budgets : (people,), optional
        Each person's budget, if it is less than the problem's.

    Attributes
    ----------
    layers : list of Transitions
        The result: the transitions that leave each layer. A wide layer has several entries.
    queries_needed : (people,)
        How many queries it would take to score the terminal nodes that have been found so far.
    fits : (people,) bool
        Who is still within the limits. The search gives up on the others.
    finished : (people,) bool
        Who needs no further search. The caller sets this.
    """

    def __init__(
        self,
        problem: Problem,
        limits: ProofLimits,
        *,
        detours: bool = False,
        shared: bool = False,
        budgets: IntegerCosts | None = None,
    ) -> None:
        self.problem = problem
        self.limits = limits
        self.graph = problem.graph
        richest_only = problem.cheapest_is_enough and not detours
        self.nodes = Nodes(problem, richest_only=richest_only, shared=shared and not richest_only)
        self.budgets = problem.full_budgets() if budgets is None else budgets
        self.layers: list[Transitions] = []

        people = len(problem.people)
        self.fits = np.ones(people, bool)
        self.finished = np.zeros(people, bool)
        self.queries_needed = np.zeros(people)
        self._node_counts = np.zeros(people)
        self._last_layer_sizes = np.zeros(people)
        self._tally = Queries(self.graph, problem.people)  # it counts rows, and scores none
        self._tallied_nodes = 0
        self._expanded_with = np.zeros(0, np.int64)  # each node's budget when it was last expanded

        node_bytes = self.graph.state_bytes + self.nodes.node_bytes
        nodes_in_memory = limits.megabytes * 2**20 / _MEMORY_HEADROOM / node_bytes
        self._most_nodes = min(nodes_in_memory, _NODES_A_QUERY * limits.queries)  # for one person
        # New nodes are added a few at a time, so that nobody goes far over a limit unnoticed.
        self._nodes_at_once = min(
            _BYTES_AT_ONCE / node_bytes, nodes_in_memory / 2, limits.queries * people / 4
        )
        if limits.every_amount:
            self.fits &= ~too_many_amounts(problem, self.budgets, limits.queries)
        self.roots = self.nodes.add(problem.people, problem.start_states, self.budgets)

    def run(self, visit: Callable[[int, NodeIds], None] | None = None) -> None:
        """Expand each layer in turn, until nobody who still fits has a frontier.

        `visit(depth, layer)` comes before each. It may `close` nodes, or mark people `finished`.
        """
        for depth in range(MOST_STEPS + 1):
            layer = self._still_searched(self.frontier())
            if not len(layer):
                return
            if not self.limits.every_amount:
                layer = layer[self.spent(layer) // self.graph.costs.min() <= depth]
            if visit:
                visit(depth, layer)
            is_open = self.nodes.budget_left[layer] > self._expanded_with[layer]
            self._expand(self._still_searched(layer[is_open]))
        too_deep = self._still_searched(self.frontier())
        self.fits[self.nodes.person[too_deep]] = False

    def frontier(self) -> NodeIds:
        """The nodes that have not been expanded, or have since been reached by a cheaper path."""
        count = len(self.nodes)
        self._expanded_with = grown(self._expanded_with, count, -1)
        return np.flatnonzero(self.nodes.budget_left[:count] > self._expanded_with[:count])

    def close(self, node: NodeIds) -> None:
        """Take these nodes off the frontier, without expanding them."""
        self._expanded_with[node] = self.nodes.budget_left[node]

    def spent(self, node: NodeIds) -> IntegerCosts:
        return self.budgets[self.nodes.person[node]] - self.nodes.budget_left[node]

    def _still_searched(self, node: NodeIds) -> NodeIds:
        """Those of these nodes whose people still fit, and are not finished."""
        is_searched = self.fits & ~self.finished
        return node[is_searched[self.nodes.person[node]]]

    def _expand(self, layer: NodeIds) -> None:
        """Take every step from these nodes, and give up on anyone who exceeds a limit."""
        person, _, budget_left = self.nodes.situations(layer)
        parts = [self._expand_part(part) for part in self._parts(layer)]
        if self.problem.mdp.can_stop:
            self._tally_new_nodes()
        else:  # only a node with no step is terminal, and only now is it known which those are
            has_step = np.zeros(len(self.nodes), bool)
            for transitions in parts:
                has_step[transitions.parent] = True
            self._tally_nodes(np.sort(layer[~has_step[layer]]))

        # How far someone got in the layer in which they were given up depends on who else is in the
        # group. So that layer is left out for them.
        self.queries_needed = np.where(self.fits, self._tally.counts, self.queries_needed)
        self._expanded_with[layer] = np.where(self.fits[person], budget_left, -1)
        for transitions in parts:
            if not self.fits.all():
                is_kept = self.fits[self.nodes.person[transitions.parent]]
                transitions = transitions.take(is_kept.nonzero()[0])
            if len(transitions.parent):
                self.layers.append(transitions)

    def _parts(self, layer: NodeIds) -> list[NodeIds]:
        """Split a layer into small parts, which take nodes from everyone in turn.

        Someone whose layers widen too fast ever to fit is given up first.
        """
        person = self.nodes.person
        layer = layer[np.argsort(person[layer], kind="stable")]
        self.fits &= ~too_many_rows(
            self.nodes,
            layer,
            self._last_layer_sizes,
            self.limits.queries,
            may_end_early=self.limits.scores_as_it_goes,
        )
        self._last_layer_sizes[:] = np.bincount(person[layer], minlength=len(self.fits))
        in_turn = layer[np.argsort(rank_within(person[layer]), kind="stable")]
        size = max(1, int(self._nodes_at_once // len(self.graph.costs)))
        return in_batches(in_turn.astype(np.int32), size)

    def _expand_part(self, node: NodeIds) -> Transitions:
        old_count = len(self.nodes)
        transitions = self.nodes.grow(*self._steps(self._still_searched(node)))
        self._count_nodes(self.nodes.person[old_count : len(self.nodes)])
        # Tallying builds rows, which is slow. So it waits until someone could exceed the limit.
        could_exceed = (self._node_counts[self.fits] > self.limits.queries).any()
        if self.problem.mdp.can_stop and could_exceed:
            self._tally_new_nodes()
        return transitions

    def _steps(self, node: NodeIds) -> tuple[NodeIds, StepIds]:
        """The steps to try from these nodes, each with its node."""
        if self.limits.every_amount:
            return self._steps_of_every_amount(node)
        costs = self.problem.space.costs
        is_affordable = costs <= self.nodes.budget_left[node][:, None]
        row, step = np.divmod(np.flatnonzero(is_affordable), len(costs))
        return node.take(row), step

    def _steps_of_every_amount(self, node: NodeIds) -> tuple[NodeIds, StepIds]:
        space = self.problem.space
        relaxed = space.relaxed()
        person, state, budget_left = self.nodes.situations(node)
        most_units = space.affordable(budget_left)  # (nodes, actions)
        for action in np.flatnonzero(space.is_amount).tolist():
            states = self.graph.states[state]
            most_units[:, action] = relaxed.most(states, action, most_units[:, action])

        # Check the limits before the steps are listed, since there may be billions.
        self._count_nodes(person, most_units @ space.is_amount)
        most_units *= self.fits[person, None]
        needed_bytes = int(most_units.sum()) * (self.graph.state_bytes + _TRANSITION_BYTES)
        self.graph.hold_for_group(needed_bytes, len(self.fits))

        cell = np.arange(most_units.size).repeat(most_units.ravel())
        row, actions = np.divmod(cell, most_units.shape[1])
        step = space.number(actions, units=rank_within(cell) + 1)
        if relaxed is not space:  # a bound on a derived column may forbid any of these amounts
            is_allowed = space.as_taken(self.graph.states[state[row]], step) == step
            row = row[is_allowed]
            step = step[is_allowed]
        return node[row], step

    def _count_nodes(self, person: PersonIds, counts: Counts | None = None) -> None:
        """Add one node, or so many `counts`, for each entry of `person`."""
        self._node_counts += np.bincount(person, counts, len(self.fits))
        self.fits &= self._node_counts <= self._most_nodes

    def _tally_new_nodes(self) -> None:
        self._tally_nodes(np.arange(self._tallied_nodes, len(self.nodes)))
        self._tallied_nodes = len(self.nodes)

    def _tally_nodes(self, terminal: NodeIds) -> None:
        """Count the queries that these nodes would take. Give up on anyone who needs too many."""
        if self.limits.queries < np.inf:
            person, state, _ = self.nodes.situations(self._still_searched(terminal))
            self._tally.charge(person, self.graph.row_keys(state))
            self.fits &= self._tally.counts <= self.limits.queries
