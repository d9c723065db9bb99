"""A group of people to advise, and the solution that a policy gives them.

Policies work on parallel arrays: `person` (positions in the group), `state` (numbers in the
graph) and `budget_left` (the remaining budget in ticks). They always maximise `utility`, which is
the score, negated where lower is better.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, first_of_each
from agency._util.keys import mix
from agency.engine.cost_units import UNLIMITED
from agency.engine.graph import NONE, Graph
from agency.engine.queries import Queries
from agency.mdp import without_actions
from agency.models.black_box import BlackBox, is_single

STOP, UNKNOWN = NONE, -2  # in place of a step: the plan ends here, or says nothing of this place
Situations = tuple[Array, Array, Array]  # person, state and budget_left
Choose = Callable[[Array, Array, Array], Array]
"""(person, state, budget_left) -> each one's next step, or STOP."""

ROUNDING = 1e-13  # scores that agree to this share of their size are the same score
# The last bits of a float32 change with the size of the batch. But it can count, so a gap that is
# no small fraction is real however large the scores are.
_SINGLE_ROUNDING, _REAL_GAP = 1e-6, 1 / 16


def beats(value: Array, other: Array | float, rounding: float = ROUNDING) -> Array:
    """Greater by more than rounding error."""
    return value - other > rounding * np.abs(value)


def outscores(box: BlackBox, utility: Array, other: Array | float) -> Array:
    """Better by more than the rounding error of this model's own arithmetic."""
    if not is_single(box):
        return beats(utility, other)
    return beats(utility, other, _SINGLE_ROUNDING) | (utility - other >= _REAL_GAP)


def either(first_applies: Array, first: Choose, second: Choose) -> Choose:
    """One policy for the people who are marked in `first_applies`, and another for the rest."""
    return lambda *at: np.where(first_applies[at[0]], first(*at), second(*at))


class Solution(NamedTuple):
    """What a policy makes of a problem."""

    choose: Choose
    proven: Array | bool = False  # (people,): no better policy exists
    queries: float | None = None  # each person's share of the rows, if those were pooled


class Problem:
    """People who start in the same state get the same advice, so they are one person here.

    `reach` is a score that they want to get past. Without one, they want the best score.
    """

    def __init__(
        self, graph: Graph, starts: Array, budget: int, seed: int, reach: float | None = None
    ) -> None:
        self.graph, self.space, self.mdp = graph, graph.space, graph.mdp
        self.budget, self.seed, self.reach = budget, seed, reach
        self.is_unlimited = budget == UNLIMITED
        # Without chance, and free to stop, nobody gains from reaching a state by a dearer way.
        self.cheapest_is_enough = self.mdp.outcomes == 1 and self.mdp.can_stop
        self.wants_recourse = reach is not None and self.mdp.can_stop
        self.wants_certain_recourse = self.wants_recourse and self.mdp.outcomes == 1
        self.person_of_start, first = first_of_each(starts)
        self.people, self.roots = np.arange(len(first)), starts[first]
        # A person's randomness comes from their own row, so it does not depend on the group.
        self.seeds = mix(seed, graph.row_keys(self.roots))
        self.sign = self.mdp.sign
        self.threshold = np.inf if reach is None else self.sign * reach  # as a utility
        self.queries = Queries(graph, self.people, reach)

    def among(self, people: Array) -> "Problem":
        """The same problem for these people alone, numbered anew, with the same accounts."""
        fewer = copy.copy(self)
        fewer.people = fewer.person_of_start = np.arange(len(people))
        fewer.roots, fewer.seeds = self.roots[people], self.seeds[people]
        fewer.queries = self.queries.among(people)
        return fewer

    def without(self, actions: list[str]) -> "Problem":
        """The same problem and accounts, with an action space in which these amounts are banned."""
        fewer = copy.copy(self)
        fewer.space = self.space.of(without_actions(self.mdp, actions))
        return fewer

    def pooled(self) -> "Problem":
        """The same problem, with one account for the rows of all."""
        pooled = copy.copy(self)
        pooled.queries = self.queries.pooled()
        return pooled

    def ask(self, person: Array, state: Array, limit: Array | None = None) -> Array:
        """The utility of each state. NaN where it would take its person past their `limit`."""
        if limit is None:
            return self.sign * self.queries.of_states(person, state)
        utility, within = np.full(len(state), np.nan), self.queries.affordable(person, state, limit)
        utility[within] = self.ask(person[within], state[within])
        return utility

    def outscores(self, utility: Array, other: Array | float) -> Array:
        return outscores(self.graph.box, utility, other)

    def is_approved(self, utility: Array) -> Array:
        """Strictly past the threshold; never, if there is none."""
        return utility > self.threshold
