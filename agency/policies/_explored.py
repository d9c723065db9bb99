"""Each person's explored part of the graph, and the best policy inside it."""

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import Choose, Problem
from agency._keys import Array, KeyTable, grown, mix
from agency.policies.exact import back_up, expand


class Visits:
    """Tells a new node from one that a person has already met in a better or equal position."""

    def __init__(self, problem: Problem) -> None:
        # Where a person may stop, the same state with less budget offers nothing new.
        self._by_budget = not problem.mdp.can_stop
        self._table, self._left = KeyTable(), np.zeros(0, np.int64)

    def new(self, person: Array, state: Array, left: Array) -> Array:
        """Record these nodes, and return the positions of the new ones."""
        pair = (person << 32) + state
        ids, fresh = self._table.add(mix(pair, left) if self._by_budget else mix(pair))
        self._left = grown(self._left, self._table.size, -1)
        self._left[ids[fresh]] = left[fresh]
        richer = np.flatnonzero(left > self._left[ids])
        np.maximum.at(self._left, ids[richer], left[richer])
        return np.sort(np.concatenate([fresh, richer])) if len(richer) else fresh


class Explored:
    """Nodes are (person, state) pairs. Node p < people stands for all that p has not kept."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._table = problem, KeyTable()
        self._person, self._state = problem.people, problem.roots
        self._table.add(mix(-1 - problem.people))
        self._children = np.full((len(problem.graph.costs), len(self), problem.mdp.outcomes), NONE)
        self._chances = np.zeros(self._children.shape)
        self.keep(problem.people, problem.roots)

    def __len__(self) -> int:
        return self._table.size

    def keep(self, person: Array, state: Array) -> None:
        _, new = self._table.add(mix((person << 32) + state))
        self._person = np.concatenate([self._person, person[new]])
        self._state = np.concatenate([self._state, state[new]])

    def _nodes(self, person: Array, state: Array) -> Array:
        found = self._table.find(mix((person << 32) + state))
        return np.where(found < 0, person, found)

    def step(self, ids: Array, actions: int) -> tuple[Array, Array]:
        return self._children[actions].take(ids, axis=0), self._chances[actions].take(ids, axis=0)

    def policy(self, *, cautious: bool) -> Choose:
        """Back up the maximum over actions and the expectation over chance.

        An unexplored outcome is left out of its expectation or, if `cautious`, counted as
        the worst that the person has seen. Nodes that have no value get UNKNOWN.
        """
        problem, count = self._problem, len(self._problem.people)
        problem.graph.fullness(extra_bytes=16 * self._children[:, 0].size * len(self))
        children, chances = problem.graph.moves(self._state, problem.budget[self._person])
        children[:count] = NONE
        possible = children != NONE
        children[possible] = self._nodes(self._person[np.nonzero(possible)[0]], children[possible])
        self._children, self._chances = (np.swapaxes(a, 0, 1).copy() for a in (children, chances))

        known = problem.has_asked(self._person, self._state)
        known[:count] = False
        utility = np.full(len(self), np.nan)
        utility[known] = problem.utility(self._state[known])
        if cautious and problem.mdp.outcomes > 1:
            worst = np.full(count, np.nan)
            np.fmin.at(worst, self._person, utility)
            utility = np.where(known, utility, (worst - 1e-9 * (1 + np.abs(worst)))[self._person])

        layers = expand(problem, self, self._nodes(problem.people, problem.roots), problem.budget)
        best_action = back_up(problem, self, layers, utility)

        def choose(person: Array, state: Array, left: Array) -> Array:
            return best_action(self._table.find(mix((person << 32) + state)), left)

        return choose
