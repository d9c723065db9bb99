"""A walk of everything that people can reach, the cheapest first. It asks the model nothing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, grown, rank_within
from agency.engine.cost_units import MOST_STEPS
from agency.engine.exact.sizes import too_many_amounts, too_many_rows
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Problem
from agency.engine.queries import Queries

_NODES_A_ROW = 20  # hidden state, or many orders of amounts, can stand behind one row
_HEADROOM = 3  # a walk that is given up must leave memory for a search, and for another walk
_BYTES_AT_ONCE, _TRANSITION_BYTES = 48e6, 40


class ProofLimits(NamedTuple):
    """What a proof may take for one person, before it gives up on them."""

    rows: float = np.inf
    early_rows: float = 0  # that may be scored before it is known whether the walk will fit
    megabytes: float = np.inf
    every_amount: bool = False  # or else only the ladder


class ExhaustiveSearch:
    """Grows the nodes outwards, one *layer* of spending at a time.

    A layer is as wide as the cheapest step, so no node of a layer leads to another of the same
    layer. When a layer's turn comes, the cheapest way to each of its nodes is therefore known, as
    in Dijkstra's algorithm. With no budget, or with every amount, a layer is one more step.

    `layers` holds the transitions. For each person, `rows` counts the rows that their terminal
    states need so far, and `fits` says whether they are still within the proof's limits. `detours`
    keeps the dearer ways to a state, and `shared` lets people use one another's nodes. `budgets`
    are each person's.
    """

    def __init__(
        self,
        problem: Problem,
        limits: ProofLimits,
        *,
        detours: bool = False,
        shared: bool = False,
        budgets: Array | None = None,
    ) -> None:
        self.problem, self.limits, self.graph = problem, limits, problem.graph
        richest_only = problem.cheapest_is_enough and not detours
        self.nodes = Nodes(problem, richest_only=richest_only, shared=shared and not richest_only)
        count = len(problem.people)
        self.budgets = np.full(count, problem.budget) if budgets is None else budgets
        self.layers: list[Transitions] = []
        self.fits, self.finished = np.ones(count, bool), np.zeros(count, bool)
        self.rows, self._sizes, self._widths = np.zeros((3, count))
        self._tally, self._grown_with = Queries(self.graph, problem.people), np.zeros(0, np.int64)
        node_bytes = self.graph.state_bytes + self.nodes.node_bytes
        most_nodes = limits.megabytes * 2**20 / _HEADROOM / node_bytes
        self._most_nodes = min(most_nodes, _NODES_A_ROW * limits.rows)
        self._at_once = min(_BYTES_AT_ONCE / node_bytes, most_nodes / 2, limits.rows * count / 4)
        if limits.every_amount:
            self.fits &= ~too_many_amounts(problem, self.budgets, limits.rows)
        self.roots = self.nodes.add(problem.people, problem.roots, self.budgets)
        self._counted = 0

    def frontier(self) -> Array:
        """The nodes that have not been grown, or since reached by a cheaper way."""
        self._grown_with = grown(self._grown_with, count := len(self.nodes), -1)
        return np.flatnonzero(self.nodes.budget_left[:count] > self._grown_with[:count])

    def close(self, node: Array) -> None:
        """Take these nodes off the frontier, without growing them."""
        self._grown_with[node] = self.nodes.budget_left[node]

    def spent(self, node: Array) -> Array:
        return self.budgets[self.nodes.person[node]] - self.nodes.budget_left[node]

    def run(self, visit: Callable[[int, Array], None] | None = None) -> None:
        """Grow each layer in turn, until nobody is left who has a frontier and still fits.

        `visit(depth, layer)` comes before each. It may `close` nodes, or mark people `finished`.
        """
        for depth in range(MOST_STEPS + 1):
            if not len(layer := self._going(self.frontier())):
                return
            if not self.limits.every_amount:
                layer = layer[self.spent(layer) // self.graph.costs.min() <= depth]
            if visit:
                visit(depth, layer)
            is_open = self.nodes.budget_left[layer] > self._grown_with[layer]
            self._grow(self._going(layer[is_open]))
        self.fits[self.nodes.person[self._going(self.frontier())]] = False

    def _going(self, node: Array) -> Array:
        """Those of these nodes whose people are still being walked."""
        return node[(self.fits & ~self.finished)[self.nodes.person[node]]]

    def _grow(self, layer: Array) -> None:
        """Take every step from these nodes, and give up on anyone who passes a limit."""
        person, _, budget_left = self.nodes.situations(layer)
        new = [self._grow_part(part) for part in self._parts(layer)]
        if self.problem.mdp.can_stop:
            self._count_rows()
        else:  # only now is it known which nodes have no step
            has_step = np.zeros(len(self.nodes), bool)
            for transitions in new:
                has_step[transitions.parent] = True
            self._count_rows(np.sort(layer[~has_step[layer]]))
        # How far someone got in their last layer depends on who else is here, so it is left out.
        self.rows = np.where(self.fits, self._tally.counts, self.rows)
        self._grown_with[layer] = np.where(self.fits[person], budget_left, -1)
        if not self.fits.all():
            new = [
                part.take(self.fits[self.nodes.person[part.parent]].nonzero()[0]) for part in new
            ]
        self.layers += [part for part in new if len(part.parent)]

    def _parts(self, layer: Array) -> list[Array]:
        """A few nodes at a time, from everyone in turn, so that nobody goes far past a limit.

        Someone whose layers widen too fast ever to fit is given up first.
        """
        person, is_early = self.nodes.person, self.limits.early_rows > 0
        layer = layer[np.argsort(person[layer], kind="stable")]
        self.fits &= ~too_many_rows(self.nodes, layer, self._widths, self.limits.rows, is_early)
        self._widths[:] = np.bincount(person[layer], minlength=len(self.fits))
        in_turn = layer[np.argsort(rank_within(person[layer]), kind="stable")]
        size = max(1, int(self._at_once // len(self.graph.costs)))
        return np.split(in_turn.astype(np.int32), range(size, len(layer), size))

    def _grow_part(self, node: Array) -> Transitions:
        known = len(self.nodes)
        new = self.nodes.grow(*self._steps(self._going(node)))
        self._add_sizes(self.nodes.person[known : len(self.nodes)])
        # Rows are dear to build, so within a layer they wait until they could pass the limit.
        if self.problem.mdp.can_stop and (self._sizes[self.fits] > self.limits.rows).any():
            self._count_rows()
        return new

    def _steps(self, node: Array) -> tuple[Array, Array]:
        """The steps to try from these nodes, each with its node."""
        space, (person, state, budget_left) = self.problem.space, self.nodes.situations(node)
        if not self.limits.every_amount:
            row, step = np.divmod(
                np.flatnonzero(space.costs <= budget_left[:, None]), len(space.costs)
            )
            return node.take(row), step
        most, relaxed = space.affordable(budget_left), space.relaxed()
        for action in np.flatnonzero(space.is_amount).tolist():
            most[:, action] = relaxed.most(self.graph.states[state], action, most[:, action])
        self._add_sizes(person, most @ space.is_amount)
        most *= self.fits[person, None]
        held = int(most.sum()) * (self.graph.state_bytes + _TRANSITION_BYTES)
        self.graph.hold(held, held if len(self.fits) > 1 else 0)
        slot = np.arange(most.size).repeat(most.ravel())
        row, actions = np.divmod(slot, most.shape[1])
        step = space.number(actions, rank_within(slot) + 1)
        if relaxed is not space:
            is_allowed = space.as_taken(self.graph.states[state[row]], step) == step
            row, step = row[is_allowed], step[is_allowed]
        return node[row], step

    def _add_sizes(self, person: Array, sizes: Array | None = None) -> None:
        self._sizes += np.bincount(person, sizes, len(self.fits))
        self.fits &= self._sizes <= self._most_nodes

    def _count_rows(self, terminal: Array | None = None) -> None:
        """By default, those of all new nodes."""
        if terminal is None:
            terminal, self._counted = np.arange(self._counted, len(self.nodes)), len(self.nodes)
        if self.limits.rows < np.inf:
            person, state, _ = self.nodes.situations(self._going(terminal))
            self._tally.charge(person, self.graph.row_keys(state))
            self.fits &= self._tally.counts <= self.limits.rows
