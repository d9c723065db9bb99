"""How often to take each action, if the gains on their what-if curves added up.

An *allocation* has a count for each step on the grid, and *promises* the sum of their gains.
Finding the best within a budget is a knapsack problem. The actions join one at a time, and an
allocation is kept only if it promises more than every cheaper one of the same person.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Counts,
    IntegerCosts,
    PersonIds,
    Positions,
    StepIds,
    Utilities,
    joined,
    rank_within,
    starts_run,
)
from agency.engine.problem import Problem, beats

_MOST_PAIRS = 500_000  # of an allocation and a way to extend it, roughly, that are held at once


class Allocations(NamedTuple):
    """Several people's allocations, sorted by person."""

    person: PersonIds
    counts: Counts  # (allocations, steps)
    spent: IntegerCosts
    promise: Utilities  # the utility now, plus the gains

    def take(self, which: Positions) -> "Allocations":
        return Allocations(*(column.take(which, axis=0) for column in self))


def best_allocations(
    problem: Problem, curves: Utilities, budget_left: IntegerCosts, more: int = 0
) -> Allocations:
    """Each person's best allocation, and then so many `more`.

    The best is the cheapest that promises to exceed the threshold, or else the one that promises
    most. `curves` has the utilities as (people, steps, repeats).
    """
    # A count is worth considering if it beats all smaller ones, on a curve that helps at all.
    is_option = curves == np.maximum.accumulate(curves, axis=2)
    is_option[:, :, 1:] &= curves[:, :, 1:] > curves[:, :, :-1]
    is_option &= problem.outscores(curves.max(axis=2), curves[:, :1, 0])[:, :, None]
    options = np.count_nonzero(is_option, axis=(1, 2))
    batches = ((options * (options + more)).cumsum() // _MOST_PAIRS).astype(int)

    found = []
    for people in np.split(np.arange(len(curves)), starts_run(batches).nonzero()[0][1:]):
        nothing = np.zeros((len(people), curves.shape[1]), int)
        kept = Allocations(people, nothing, 0 * people, curves[people, 0, 0])
        for action in range(len(problem.space.up_to)):
            sizes = np.flatnonzero(problem.space.action == action)  # they exclude one another
            row, size, uses = is_option[people[:, None], sizes].nonzero()
            if len(row):
                choices = people[row], sizes[size], uses
                kept = _extended(problem, kept, choices, curves, budget_left, more)
        found.append(_best_first(problem, kept, more))
    return joined(found)


def _extended(
    problem: Problem,
    allocations: Allocations,
    choices: tuple[PersonIds, StepIds, Counts],
    curves: Utilities,
    budget_left: IntegerCosts,
    more: int,
) -> Allocations:
    """Extend each allocation by each of its person's choices: (person, step, uses)."""
    chooser, steps, uses = choices
    first_choice = chooser.searchsorted(allocations.person)
    choice_count = chooser.searchsorted(allocations.person, "right") - first_choice
    source = np.arange(len(choice_count)).repeat(choice_count)
    choice = first_choice[source] + rank_within(source)

    person = allocations.person[source]
    costs = problem.graph.costs[steps[choice]]
    is_paid = uses[choice] <= (budget_left[person] - allocations.spent[source]) // costs
    source = source[is_paid]
    choice = choice[is_paid]
    person = person[is_paid]
    spent = allocations.spent[source] + uses[choice] * costs[is_paid]
    gains = curves[chooser, steps, uses] - curves[chooser, 0, 0]
    promise = allocations.promise[source] + gains[choice]

    kept = _worth_their_cost(problem, person, spent, promise, more)
    counts = allocations.counts[source[kept]]
    counts[np.arange(len(kept)), steps[choice[kept]]] = uses[choice[kept]]
    extended = Allocations(person[kept], counts, spent[kept], promise[kept])
    if choice_count.all():
        return extended
    everyone = joined([extended, allocations.take(np.flatnonzero(choice_count == 0))])
    return everyone.take(everyone.person.argsort(kind="stable"))


def _worth_their_cost(
    problem: Problem, person: PersonIds, spent: IntegerCosts, promise: Utilities, more: int
) -> Positions:
    """Those that promise more than all cheaper ones, and the `more` best, the cheapest first."""
    order = np.lexsort((-promise, spent, person))
    person = person[order]
    promise = promise[order]
    # Complex numbers are compared by their real part first, so the record restarts for each person.
    record = np.maximum.accumulate(person + 1j * promise).imag
    is_kept = starts_run(person)
    is_kept[1:] |= problem.outscores(record[1:], record[:-1])
    if more:
        is_kept[_most_promising(person, promise, more)] = True
    return order[is_kept]


def _most_promising(person: PersonIds, promise: Utilities, count: int) -> Positions:
    """The positions of each person's best few, the best first. `person` is sorted."""
    return np.lexsort((-promise, person))[rank_within(person) < count]


def _best_first(problem: Problem, allocations: Allocations, more: int) -> Allocations:
    enough = np.flatnonzero(beats(allocations.promise, problem.threshold))
    cheapest_enough = enough[starts_run(allocations.person[enough])]
    best = _most_promising(allocations.person, allocations.promise, 1 + more)
    chosen = np.concatenate([cheapest_enough, best])
    return allocations.take(chosen[allocations.person[chosen].argsort(kind="stable")])
