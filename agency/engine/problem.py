"""A group of people to advise, and the solution that a policy gives them.

Policies work on many situations at once, in three parallel arrays:

    person        positions in the group
    state         numbers in the group's graph
    budget_left   the remaining budget, in integer cost units

They always maximise *utility*, which is the model's score, negated if lower is better.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Array,
    Counts,
    IntegerCosts,
    Mask,
    PersonIds,
    StateIds,
    StepIds,
    Utilities,
    first_of_each,
)
from agency._util.keys import mix
from agency.engine.cost_units import UNLIMITED
from agency.engine.graph import NONE, Graph
from agency.engine.queries import Queries
from agency.mdp import without_actions
from agency.models.black_box import BlackBox, is_single

# In place of a step:
STOP = NONE  # the plan ends here
UNKNOWN = -2  # the plan says nothing of this situation

Situations = tuple[PersonIds, StateIds, IntegerCosts]
Choose = Callable[[PersonIds, StateIds, IntegerCosts], StepIds]
"""A policy as a function: (person, state, budget_left) -> each one's next step, or STOP."""

ROUNDING = 1e-13  # scores that agree to this fraction of their size are the same score
# The last bits of a float32 change with the size of the batch. But a float32 can count, so a
# difference that is no small fraction of 1 is real, however large the scores are.
_FLOAT32_ROUNDING = 1e-6
_REAL_DIFFERENCE = 1 / 16


def beats(value: Array, other: Array | float, rounding: float = ROUNDING) -> Mask:
    """Greater by more than rounding error."""
    return value - other > rounding * np.abs(value)


def outscores(box: BlackBox, utility: Utilities, other: Utilities | float) -> Mask:
    """Better by more than the rounding error of this model's arithmetic."""
    if not is_single(box):
        return beats(utility, other)
    return beats(utility, other, _FLOAT32_ROUNDING) | (utility - other >= _REAL_DIFFERENCE)


def either(uses_first: Mask, first: Choose, second: Choose) -> Choose:
    """One policy for the people who are marked in `uses_first`, and another for the rest."""

    def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
        first_steps = first(person, state, budget_left)
        second_steps = second(person, state, budget_left)
        return np.where(uses_first[person], first_steps, second_steps)

    return choose


class Solution(NamedTuple):
    """What a policy makes of a problem."""

    choose: Choose
    proven: Mask | bool = False  # for each person: no better policy exists
    queries: float | None = None  # each person's share of the queries, if those were pooled


class Problem:
    """People who start in these states, with one budget and one goal.

    With `reach`, they want to be approved, which takes a score strictly beyond it. Otherwise they
    want the best score. Starts that are the same state get the same advice, so they are one person.

    Attributes
    ----------
    people, start_states : (people,)
        0, 1, 2, ..., and the state in which each person starts.
    person_of_start : (starts,)
        The person whom each of the given starts has become.
    seeds : (people,)
        Each person's source of randomness. It comes from their row, and not from the group.
    threshold : float
        `reach` as a utility, or infinity if there is none.
    """

    def __init__(
        self, graph: Graph, starts: StateIds, budget: int, seed: int, reach: float | None = None
    ) -> None:
        self.graph = graph
        self.space = graph.space
        self.mdp = graph.mdp
        self.sign = self.mdp.sign
        self.budget = budget
        self.seed = seed
        self.reach = reach
        self.threshold = np.inf if reach is None else self.sign * reach

        self.is_unlimited = budget == UNLIMITED
        # If no step can fail, and people may stop, only the cheapest path to a state matters.
        self.cheapest_is_enough = self.mdp.outcomes == 1 and self.mdp.can_stop
        # People stop as soon as they are approved, and with deterministic steps that is certain.
        self.wants_recourse = reach is not None and self.mdp.can_stop
        self.wants_certain_recourse = self.wants_recourse and self.mdp.outcomes == 1

        self.person_of_start, first = first_of_each(starts)
        self.people = np.arange(len(first))
        self.start_states = starts[first]
        self.seeds = mix(seed, graph.row_keys(self.start_states))
        self.queries = Queries(graph, self.people, reach)

    def full_budgets(self) -> IntegerCosts:
        """Each person's budget at the start."""
        return np.full(len(self.people), self.budget)

    def ask(
        self, person: PersonIds, state: StateIds, query_limit: Counts | None = None
    ) -> Utilities:
        """Query the model for each state's utility. NaN where that exceeds a person's limit."""
        if query_limit is None:
            return self.sign * self.queries.of_states(person, state)
        utility = np.full(len(state), np.nan)
        is_affordable = self.queries.affordable(person, state, query_limit)
        utility[is_affordable] = self.ask(person[is_affordable], state[is_affordable])
        return utility

    def outscores(self, utility: Utilities, other: Utilities | float) -> Mask:
        return outscores(self.graph.box, utility, other)

    def is_approved(self, utility: Utilities) -> Mask:
        """Strictly beyond the threshold. Never, if there is none."""
        return utility > self.threshold

    # Variants of the problem

    def among(self, people: PersonIds) -> "Problem":
        """The same problem and accounts for these people alone, who are numbered anew."""
        fewer = copy.copy(self)
        fewer.people = np.arange(len(people))
        fewer.person_of_start = fewer.people
        fewer.start_states = self.start_states[people]
        fewer.seeds = self.seeds[people]
        fewer.queries = self.queries.among(people)
        return fewer

    def without(self, amounts: list[str]) -> "Problem":
        """The same problem and accounts, with an action space in which these amounts are banned."""
        fewer = copy.copy(self)
        fewer.space = self.space.of(without_actions(self.mdp, amounts))
        return fewer

    def pooled(self) -> "Problem":
        """The same problem, with one account for everyone's queries."""
        pooled = copy.copy(self)
        pooled.queries = self.queries.pooled()
        return pooled
