"""The situations that a planner has looked at, and the transitions between them."""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, grown
from agency._util.key_table import KeyTable
from agency._util.keys import mix, salted
from agency.engine.cost_units import spend
from agency.engine.graph import LEAST_CHANCE, NONE
from agency.engine.problem import UNKNOWN, Choose, Problem, Situations

_NODE_BYTES = 150  # a node's own entries, its transitions, and a planner's values for it
# A group that is too large is only split, but one person is refused. `Exact(megabytes=)` is a
# limit on their states, so a lone person's nodes are charged at this lower rate.
_LONE_NODE_BYTES = 26


class Transitions(NamedTuple):
    """Steps from node to node. Those of one parent stand together."""

    parent: Array  # (transitions,)
    step: Array  # (transitions,)
    child: Array  # (transitions, outcomes), with NONE for an outcome that does not exist

    def take(self, which: Array) -> "Transitions":
        return Transitions(*(column.take(which, axis=0) for column in self))


class Nodes:
    """A node is a person in a state with some budget left. Nodes are numbered as they are added.

    The arrays have room to spare, so indexing one by NONE gives its filler.
    """

    def __init__(
        self, problem: Problem, *, richest_only: bool = False, shared: bool = False
    ) -> None:
        """With `richest_only`, a person has one node a state, with the most budget seen there.

        A `shared` node serves everyone who comes to it, and has the name of the first.
        """
        self._shared = shared
        self.problem, self.graph, self.richest_only = problem, problem.graph, richest_only
        self.person, self.state = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self.budget_left = np.full(1, -1, np.int64)
        self._table, self.node_bytes = KeyTable(), _NODE_BYTES
        self._next_check = 1  # the memory is checked each time that the nodes have doubled

    def __len__(self) -> int:
        return self._table.size

    def _keys(self, person: Array, state: Array, budget_left: Array) -> Array:
        pair = state if self._shared else (person.astype(np.int64) << 32) + state
        return mix(pair) if self.richest_only else salted(mix(budget_left), pair)

    def situations(self, node: Array) -> Situations:
        return self.person.take(node), self.state.take(node), self.budget_left.take(node)

    def allowed(self, node: Array) -> Array:
        """(nodes, steps of the ladder): which steps may be taken, and are paid for."""
        return self.graph.allowed(self.state[node], self.budget_left[node])

    def find(self, person: Array, state: Array, budget_left: Array) -> Array:
        """Each node's number, or NONE."""
        return self._table.find(self._keys(person, state, budget_left))

    def add(self, person: Array, state: Array, budget_left: Array) -> Array:
        """Each node's number, whether it is new or not."""
        node, new = self._table.add(self._keys(person, state, budget_left))
        if len(self) >= self._next_check:
            self._next_check = max(len(self) + 1, 2 * self._next_check)
            charge = self.node_bytes if len(self.problem.people) > 1 else _LONE_NODE_BYTES
            self.graph.hold(len(self) * self.node_bytes, len(self) * charge)
        if len(self) >= len(self.budget_left):
            self.person = grown(self.person, len(self) + 1, 0)
            self.state = grown(self.state, len(self) + 1, 0)
            self.budget_left = grown(self.budget_left, len(self) + 1, -1)
        added = slice(len(self) - len(new), len(self))
        self.person[added], self.state[added] = person[new], state[new]
        self.budget_left[added] = budget_left[new]
        if self.richest_only:
            np.maximum.at(self.budget_left, node, budget_left)
        return node

    def add_roots(self) -> Array:
        problem = self.problem
        return self.add(problem.people, problem.roots, np.full(len(problem.roots), problem.budget))

    def grow(self, node: Array, step: Array) -> Transitions:
        """Add where each step leads from its node, unless it is too dear or not allowed."""
        budget_left = spend(self.budget_left.take(node), self.graph.space.cost(step))
        is_paid = budget_left >= 0
        if not is_paid.all():
            node, step, budget_left = (column[is_paid] for column in (node, step, budget_left))
        child = self.graph.step(self.state.take(node), step)
        kept = child[:, 0] != NONE
        possible = (child.ravel() != NONE).nonzero()[0]
        source = possible // child.shape[1]
        person = self.person.take(node.take(source))
        arrivals = self.add(person, child.take(possible), budget_left.take(source))
        child.reshape(-1)[possible] = arrivals
        if self.richest_only:  # a step into a state that was also reached more cheaply is a detour
            kept &= self.budget_left.take(child[:, 0]) == budget_left
        return Transitions(node, step, child).take(kept.nonzero()[0])

    def follow(self, node: Array, units: Array, order: Array) -> list[Transitions]:
        """Move `node`, in place, by so many sure units of each action. `order` may hold NONE."""
        space, layers = self.graph.space, []
        for action in order.T:
            rest = units[np.arange(len(node)), action] * (action != NONE)
            while len(going := np.flatnonzero(rest)):
                size = np.where(space.is_amount[action[going]], rest[going], 1)
                layers.append(self.grow(node[going], space.number(action[going], size)))
                node[going] = layers[-1].child[:, 0]
                rest[going] -= size
        return layers

    def expected(self, value: Array, transitions: Transitions) -> Array:
        """The expectation over chance of the children's `value`, whose last entry is NaN.

        A child whose value is NaN is left out, and the others' probabilities are scaled up.
        """
        values = value.take(transitions.child)
        if self.problem.mdp.outcomes == 1:
            return values[:, 0]
        chances = self.graph.chances(self.state[transitions.parent], transitions.step)
        total, weight = np.zeros((2, len(values)))
        for own, chance in zip(values.T, chances.T, strict=True):
            known = ~np.isnan(own)
            total += np.where(known, own * chance, 0)
            weight += known * chance
            if self.problem.reach is not None:  # a way in must not underflow to none
                total[(own * chance == 0) & (own > 0) & (chance > 0)] += LEAST_CHANCE
        return total / np.where(weight > 0, weight, np.nan)

    def looked_up(self, best: Array, otherwise: int = UNKNOWN) -> Choose:
        """Look up each node's `best` step. Where none is known, it is `otherwise`."""
        best = np.append(np.where(best == UNKNOWN, otherwise, best), otherwise)
        return lambda person, state, budget_left: best[self.find(person, state, budget_left)]
