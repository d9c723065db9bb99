"""The one walk of everything that people can reach. It asks the model nothing."""

from collections.abc import Iterator

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import Problem
from agency._engine.queries import Queries
from agency._engine.tree import Tree
from agency._keys import Array

_NODES_PER_ROW = 20  # hidden state can put many nodes behind one row; this bounds the walk then
_BYTES_WITHIN = 150e6  # a person's; uneven costs can give a few states countless budgets


def cheapest_is_enough(problem: Problem) -> bool:
    """Without chance, and free to stop, nobody gains from reaching a state by a dearer way."""
    return problem.mdp.outcomes == 1 and problem.mdp.can_stop


class Walk:
    """Grows a tree outwards, one layer of spending at a time, the cheapest first.

    A layer is as wide as the cheapest action, so no node of a layer leads to another of the same
    layer. When a layer's turn comes, the cheapest way to each of its nodes is therefore known, as
    in Dijkstra's algorithm.

    The walk gives up on a person whose endings need more than `most_rows` rows. With no such
    limit and `together`, all nodes belong to person 0, so that people share them. With `within`,
    a tree of one node a state, it goes on only from states in that tree, and gives up on a person
    whose nodes fill too much memory. With `detours`, it keeps the dearer ways to a state as well.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        most_rows: float = np.inf,
        together: bool = False,
        within: Tree | None = None,
        detours: bool = False,
    ) -> None:
        apart = not together or len(problem.people) == 1
        self.tree = Tree(
            problem, richest_only=apart and not detours and cheapest_is_enough(problem)
        )
        self.owner = problem.people if apart else np.zeros_like(problem.people)
        self.fits = np.ones(len(problem.people), bool)
        self._problem, self._most_rows = problem, most_rows * problem.graph.proof_share
        self._within = within
        self._most_nodes = _NODES_PER_ROW * self._most_rows
        if within is not None:
            self._most_nodes = _BYTES_WITHIN / self.tree.node_bytes
        self._finished = np.zeros(len(problem.people), bool)
        self._tally = Queries(problem.graph, len(problem.people))
        self._nodes, self._counted = np.zeros(len(problem.people), int), 0
        self._nodes_in_rows = self._nodes.copy()  # those whose rows are in the tally
        self._met: list[Array] = []

    @property
    def rows(self) -> Array:
        """The rows that each person's endings need so far. Only counted under a limit."""
        return self._tally.counts

    def finish(self, person: Array) -> None:
        """These people need go no further than the present layer."""
        self._finished[person] = True

    def __iter__(self) -> Iterator[Array]:
        """Each layer, just before it is grown."""
        problem, tree, costs = self._problem, self.tree, self._problem.graph.costs
        tree.add(self.owner, problem.roots, np.full(len(self.owner), problem.budget))
        waiting = np.arange(len(tree))
        self._count(rows_too=True)
        while len(waiting := self._still_going(waiting)):
            depth = (problem.budget - tree.left[waiting]) // costs.min()
            layer, waiting = waiting[depth == depth.min()], waiting[depth > depth.min()]
            self._met.append(layer)
            yield layer
            known, layer = len(tree), self._still_going(layer)
            for action in np.flatnonzero(costs <= tree.left[layer].max(initial=0)).tolist():
                tree.grow(self._staying_within(layer, action), action)
                self._count()
                layer = self._still_going(layer)
            self._count(rows_too=True)
            if not problem.mdp.can_stop:
                self._count_rows(self.endings(layer))
            waiting = np.concatenate([waiting, np.arange(known, len(tree))])

    def _still_going(self, node: Array) -> Array:
        going = self.fits & ~self._finished
        return node if going.all() else node[going[self.tree.person[node]]]

    def _staying_within(self, node: Array, action: int) -> Array:
        """The nodes that are within bounds, and stay there if the action succeeds."""
        if self._within is None:
            return node
        node = node[self._within.find(*self.tree.situations(node)) != NONE]
        person, state, left = self.tree.situations(node)
        arrival = self._problem.graph.step(state, action)[:, 0]
        return node[(arrival != NONE) & (self._within.find(person, arrival, left) != NONE)]

    def _count(self, *, rows_too: bool = False) -> None:
        """Count the new nodes. Rows are dear to build, so they wait until they could matter."""
        new = self.tree.person[self._counted : len(self.tree)]
        self._nodes += np.bincount(new, minlength=len(self.fits))
        self._counted = len(self.tree)
        self.fits &= self._nodes <= self._most_nodes
        at_worst = self.rows + self._nodes - self._nodes_in_rows
        if self._problem.mdp.can_stop and (rows_too or any(at_worst[self.fits] > self._most_rows)):
            self._count_rows(np.arange(self._nodes_in_rows.sum(), len(self.tree)))
            self._nodes_in_rows = self._nodes.copy()

    def _count_rows(self, node: Array) -> None:
        if self._most_rows < np.inf:
            keys = self._problem.graph.row_keys(self.tree.state[node])
            self._tally.charge(self.tree.person[node], keys)
            self.fits &= self.rows <= self._most_rows

    def nodes(self) -> Array:
        """What was walked for the people who fit."""
        node = np.concatenate([np.zeros(0, int), *self._met])
        return node[self.fits[self.tree.person[node]]]

    def endings(self, node: Array) -> Array:
        """Those of these walked nodes at which the decision can be taken."""
        if self._problem.mdp.can_stop:
            return node
        return node[(self.tree.children[node, :, 0] == NONE).all(axis=1)]
