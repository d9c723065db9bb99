"""The situations that a planner has looked at, and the transitions between them."""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    ActionIds,
    Array,
    IntegerCosts,
    Keys,
    Mask,
    NodeIds,
    PersonIds,
    Positions,
    StateIds,
    StepIds,
    Units,
    grown,
)
from agency._util.key_table import KeyTable
from agency._util.keys import mix, salted
from agency.engine.cost_units import spend
from agency.engine.graph import LEAST_CHANCE, NONE
from agency.engine.problem import UNKNOWN, Choose, Problem, Situations

_NODE_BYTES = 150  # a node's entries, its transitions, and a planner's values for it
# A group that is too large is only split, but one person who is too large raises an error.
# `Exact(megabytes=)` is a limit on their states, so a lone person's nodes count at this lower rate.
_LONE_NODE_BYTES = 26


class Transitions(NamedTuple):
    """Steps from node to node. The transitions of one parent stand together."""

    parent: NodeIds
    step: StepIds
    child: NodeIds  # (transitions, outcomes), with NONE for an outcome that does not exist

    def take(self, which: Positions) -> "Transitions":
        return Transitions(*(field.take(which, axis=0) for field in self))


class Nodes:
    """A *node* is a person in a state with some budget left. Nodes are numbered as they are added.

    Parameters
    ----------
    richest_only : bool
        Give a person only one node for each state, with the most budget that they have had there.
    shared : bool
        Let a node serve everyone who comes to it. Its `person` is then the first of them.

    Attributes
    ----------
    person, state, budget_left : (more than there are nodes,)
        Each has room to spare, so indexing one by NONE, which is -1, gives a harmless filler.
    """

    def __init__(
        self, problem: Problem, *, richest_only: bool = False, shared: bool = False
    ) -> None:
        self.problem = problem
        self.graph = problem.graph
        self.richest_only = richest_only
        self._shared = shared
        self.person = np.zeros(1, np.int32)
        self.state = np.zeros(1, np.int32)
        self.budget_left = np.full(1, -1, np.int64)
        self._table = KeyTable()
        self.node_bytes = _NODE_BYTES
        self._next_check = 1  # the memory is checked each time that the nodes have doubled

    def __len__(self) -> int:
        return self._table.size

    def situations(self, node: NodeIds) -> Situations:
        return self.person.take(node), self.state.take(node), self.budget_left.take(node)

    def allowed(self, node: NodeIds) -> Mask:
        """(nodes, steps on the grid): which steps are allowed and affordable."""
        return self.graph.allowed(self.state[node], self.budget_left[node])

    def find(self, person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> NodeIds:
        """Each node's number, or NONE."""
        return self._table.find(self._keys(person, state, budget_left))

    def add(self, person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> NodeIds:
        """Each node's number, whether it is new or not."""
        node, new = self._table.add(self._keys(person, state, budget_left))
        self._make_room_for_nodes()
        added = slice(len(self) - len(new), len(self))
        self.person[added] = person[new]
        self.state[added] = state[new]
        self.budget_left[added] = budget_left[new]
        if self.richest_only:
            np.maximum.at(self.budget_left, node, budget_left)
        return node

    def add_roots(self) -> NodeIds:
        return self.add(self.problem.people, self.problem.start_states, self.problem.full_budgets())

    def _keys(self, person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> Keys:
        place = state if self._shared else (person.astype(np.int64) << 32) + state
        return mix(place) if self.richest_only else salted(mix(budget_left), place)

    def _make_room_for_nodes(self) -> None:
        count = len(self)
        if count >= self._next_check:
            self._next_check = max(count + 1, 2 * self._next_check)
            charged = self.node_bytes if len(self.problem.people) > 1 else _LONE_NODE_BYTES
            self.graph.hold(count * self.node_bytes, count * charged)
        if count >= len(self.budget_left):
            self.person = grown(self.person, count + 1, 0)
            self.state = grown(self.state, count + 1, 0)
            self.budget_left = grown(self.budget_left, count + 1, -1)

    def grow(self, node: NodeIds, step: StepIds) -> Transitions:
        """Take each step from its node, and add its children, if it is allowed and affordable."""
        budget_left = spend(self.budget_left.take(node), self.graph.space.cost(step))
        is_affordable = budget_left >= 0
        if not is_affordable.all():
            node = node[is_affordable]
            step = step[is_affordable]
            budget_left = budget_left[is_affordable]
        child = self.graph.step(self.state.take(node), step)  # states, until they become nodes
        is_kept = child[:, 0] != NONE
        cells = (child.ravel() != NONE).nonzero()[0]
        move = cells // child.shape[1]
        person = self.person.take(node.take(move))
        child.reshape(-1)[cells] = self.add(person, child.take(cells), budget_left.take(move))
        if self.richest_only:  # a step into a state that was also reached more cheaply is a detour
            is_kept &= self.budget_left.take(child[:, 0]) == budget_left
        return Transitions(node, step, child).take(is_kept.nonzero()[0])

    def follow(
        self, start: NodeIds, units: Units, order: ActionIds
    ) -> tuple[NodeIds, list[Transitions]]:
        """From each start, take so many units of each deterministic action, in the given order.

        `units` and `order` have a row for each start, and `order` may hold NONE. Returns the last
        nodes, and the transitions on the way.
        """
        space = self.graph.space
        node = start.copy()
        layers = []
        for action in order.T:
            units_left = np.where(action == NONE, 0, units[np.arange(len(node)), action])
            while units_left.any():
                going = np.flatnonzero(units_left)
                size = np.where(space.is_amount[action[going]], units_left[going], 1)
                layers.append(self.grow(node[going], space.number(action[going], size)))
                node[going] = layers[-1].child[:, 0]
                units_left[going] -= size
        return node, layers

    def expected(self, value: Array, transitions: Transitions) -> Array:
        """The expectation over chance of the children's `value`, whose last entry must be NaN.

        A child whose value is NaN is left out, and the others' probabilities are scaled up.
        """
        values = value.take(transitions.child)
        if self.problem.mdp.outcomes == 1:
            return values[:, 0]
        chances = self.graph.chances(self.state[transitions.parent], transitions.step)
        total = np.zeros(len(values))
        known_chance = np.zeros(len(values))
        for child_value, chance in zip(values.T, chances.T, strict=True):
            is_known = ~np.isnan(child_value)
            term = child_value * chance
            total += np.where(is_known, term, 0)
            known_chance += is_known * chance
            if self.problem.reach is not None:  # a probability of approval must not underflow to 0
                total[(term == 0) & (child_value > 0) & (chance > 0)] += LEAST_CHANCE
        return total / np.where(known_chance > 0, known_chance, np.nan)

    def looked_up(self, best_step: StepIds, otherwise: int = UNKNOWN) -> Choose:
        """The policy that takes each node's `best_step`, and `otherwise` where none is known."""
        steps = np.where(best_step == UNKNOWN, otherwise, best_step)
        steps = np.append(steps, otherwise)  # for NONE
        return lambda person, state, budget_left: steps[self.find(person, state, budget_left)]
