"""What a policy is given, and what it gives back.

Policies work on parallel arrays: `person` (positions in the group), `state` (numbers in the
graph) and `left` (the remaining budget in ticks). They always maximise `utility`, which is
the score, negated where lower is better.
"""

from collections.abc import Callable

import numpy as np

from agency._engine.graph import NONE, Graph
from agency._engine.queries import Queries
from agency._keys import Array, mix

STOP = NONE
Choose = Callable[[Array, Array, Array], Array]
"""(person, state, left) -> each one's next action, or STOP."""


def beats(value: Array, other: Array) -> Array:
    """Greater by more than rounding error."""
    return value - other > 1e-13 * np.abs(value)


class Problem:
    """A group of people to advise, and the account of the rows that each has asked for."""

    def __init__(
        self, graph: Graph, roots: Array, budget: Array, seed: int, reach: float | None = None
    ) -> None:
        self.graph, self.mdp, self.roots, self.budget = graph, graph.mdp, roots, budget
        self.seed, self.reach = seed, reach
        self.people = np.arange(len(roots))
        # A person's randomness comes from their own row, so it does not depend on the group.
        self.seeds = mix(seed, graph.row_keys(roots))
        self.sign = 1.0 if self.mdp.maximize else -1.0
        self.queries = Queries(graph, len(roots))
        self.proven = np.zeros(len(roots), bool)

    def has_asked(self, person: Array, state: Array) -> Array:
        return self.queries.affordable(person, state, np.zeros(len(self.people)))

    def utility(self, state: Array) -> Array:
        """For rows that are charged elsewhere."""
        return self.sign * Queries(self.graph).of_states(0, state)

    def ask(self, person: Array, state: Array) -> Array:
        return self.sign * self.queries.of_states(person, state)

    def ask_within(self, person: Array, state: Array, limit: int | Array) -> None:
        limits = np.zeros(len(self.people))
        limits[person] = limit
        within = self.queries.affordable(person, state, limits)
        self.ask(person[within], state[within])

    def is_past(self, utility: Array) -> Array:
        """Strictly past the threshold; never, if there is none."""
        return utility > (np.inf if self.reach is None else self.sign * self.reach)

    def reward(self, utility: Array) -> tuple[Array, Array]:
        """What ending here is worth (Eq. 1), and a cost that serves only to break ties."""
        if self.reach is None:
            return utility, np.zeros(len(utility))
        # Of two equally cheap ways past the threshold, the one further past it wins.
        margin = np.maximum(utility - self.sign * self.reach, 0)
        return (margin > 0).astype(float), -np.arctan(margin)
