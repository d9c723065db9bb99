"""The situations that a planner has looked at, and the moves between them."""

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import Problem
from agency._keys import Array, KeyTable, grown, mix

_NODE_BYTES = 120  # a node's own entries, and a planner's values for it


class Tree:
    """A node is a person in a state with some budget left. Nodes are numbered as they are added.

    Lines that lead to the same node join there. `children[node, action]` holds a node for each
    outcome of that action, and NONE until the move is grown. The arrays have room to spare, so
    indexing one by NONE gives its filler.
    """

    def __init__(self, problem: Problem, *, richest_only: bool = False) -> None:
        """With `richest_only`, a person has one node a state, with the most budget seen there."""
        self.problem, self.graph, self._richest_only = problem, problem.graph, richest_only
        self.person, self.state = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self.left = np.full(1, -1, np.int64)
        self.children = np.full((1, len(self.graph.costs), problem.mdp.outcomes), NONE, np.int32)
        self._table = KeyTable()

    def __len__(self) -> int:
        return self._table.size

    def _keys(self, person: Array, state: Array, left: Array) -> Array:
        pair = (person.astype(np.int64) << 32) + state
        return mix(pair) if self._richest_only else mix(pair, left)

    def situations(self, node: Array) -> tuple[Array, Array, Array]:
        return self.person[node], self.state[node], self.left[node]

    def find(self, person: Array, state: Array, left: Array) -> Array:
        """Each node's number, or NONE."""
        return self._table.find(self._keys(person, state, left))

    def add(self, person: Array, state: Array, left: Array) -> Array:
        """Each node's number, whether it is new or not."""
        node, new = self._table.add(self._keys(person, state, left))
        if len(self) >= len(self.left):
            self.graph.hold(len(self) * (_NODE_BYTES + self.children[0].nbytes))
            self.person = grown(self.person, len(self) + 1, 0)
            self.state = grown(self.state, len(self) + 1, 0)
            self.left = grown(self.left, len(self) + 1, -1)
            self.children = grown(self.children, len(self) + 1, NONE)
        added = slice(len(self) - len(new), len(self))
        self.person[added], self.state[added], self.left[added] = person[new], state[new], left[new]
        if self._richest_only:
            np.maximum.at(self.left, node, left)
        return node

    def add_roots(self, person: Array) -> Array:
        budget = np.full(len(person), self.problem.budget)
        return self.add(person, self.problem.roots[person], budget)

    def grow(self, node: Array, action: Array | int) -> Array:
        """Add each move's outcomes: (moves, outcomes). NONE if it is too dear or not allowed."""
        left, action = (
            self.left[node] - self.graph.costs[action],
            np.broadcast_to(action, len(node)),
        )
        paid = np.flatnonzero(left >= 0)
        states = self.graph.step(self.state[node[paid]], action[paid])
        move, outcome = np.nonzero(states != NONE)
        state, move = states[move, outcome], paid[move]
        children = np.full((len(node), states.shape[1]), NONE)
        children[move, outcome] = self.add(self.person[node[move]], state, left[move])
        self.children[node, action] = children
        return children

    def moves(self, node: Array) -> tuple[Array, Array]:
        """The moves grown from these nodes, as a node and an action each."""
        row, action = np.nonzero(self.children[node, :, 0] != NONE)
        parent = node[row]
        if not self._richest_only:
            return parent, action
        # A move into a state that was also reached more cheaply is a detour.
        left = self.left[parent] - self.graph.costs[action]
        direct = self.left[self.children[parent, action, 0]] == left
        return parent[direct], action[direct]

    def expected(self, value: Array, node: Array, action: Array) -> Array:
        """The expectation over chance of the `value` of each move's children.

        A child whose value is NaN is left out, and the others' probabilities are scaled up.
        """
        values = value[self.children[node, action]]
        if self.problem.mdp.outcomes == 1:
            return values[:, 0]
        chances = self.graph.chances(self.state[node], action) * ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.nansum(chances * values, axis=1) / chances.sum(axis=1)

    def layers(self, node: Array) -> list[Array]:
        """These nodes in groups, the poorest first. A node's children are in earlier groups."""
        steps_left = (self.left[node] // self.graph.costs.min()).astype(np.int16)
        ends = np.bincount(steps_left).cumsum()
        groups = np.split(node[np.argsort(steps_left, kind="stable")], ends)
        return [group for group in groups if len(group)]
