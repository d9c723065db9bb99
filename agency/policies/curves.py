"""Advice from what-if curves. It is our addition, between one-step advice and a search.

A *what-if curve* shows a person's score after taking one action once, twice, and so on. It is the
individual conditional expectation of Goldstein and others (arXiv:1309.6392), drawn along an action.
"""

from dataclasses import dataclass

import numpy as np

from agency._util.keys import Array
from agency.engine.problem import Problem, Situations, Solution, beats
from agency.engine.what_if import what_if
from agency.policies.base import Policy, best_step, until_reached


@dataclass(frozen=True)
class Curves(Policy):
    """Reads one curve for each action, and picks the best counts as if their gains added up.

    It takes one step, of the chosen action that gains most for its cost, and then looks again.
    One look never scores a combination of actions. Where nobody may stop, each curve is one action
    that is kept up to the end, and it follows the best one.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Curves())["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    rungs = 50  # the points on the curve of an amount

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            at = person, state, budget_left
            return next_step(problem, at, what_if(problem, at))

        return until_reached(problem, choose)


def next_step(problem: Problem, at: Situations, curves: Array) -> Array:
    """Each person's action, from `curves`: their utilities as (people, actions, tries)."""
    person, state, budget_left = at
    if problem.mdp.can_stop:
        merit = np.array([_rates(problem, *own) for own in zip(curves, budget_left, strict=True)])
    else:
        merit = np.where(problem.graph.allowed(state, budget_left), curves[:, :, -1], np.nan)
    return best_step(problem, person, budget_left, merit, to_beat=0)


def _rates(problem: Problem, curves: Array, budget_left: int) -> Array:
    """What each action gains for its cost, if it is taken as often as is best. NaN if never."""
    counts, prices = best_allocations(problem, curves, budget_left)[0], problem.space.prices
    gains = curves[np.arange(len(counts)), counts] - curves[:, 0]
    return gains / np.where(counts > 0, counts * prices, np.nan)


def best_allocations(problem: Problem, curves: Array, budget_left: int, more: int = 0) -> Array:
    """How often to take each action, from one person's (actions, tries). It is a knapsack problem.

    An *allocation* has a count for each action. The actions join one at a time, and an
    allocation is kept only if it promises more than every cheaper one. The best is the cheapest
    that promises to get past the threshold, or else the one that promises most. So many `more` are
    kept, and follow it.
    """
    now, costs, tries = curves[0, 0], problem.graph.costs, np.arange(curves.shape[1])
    counts, spent, promise = np.zeros((1, len(costs)), int), np.zeros(1, int), np.array([now])
    helpful: dict[int, list[int]] = {}  # the rungs of an amount exclude one another
    for step in np.flatnonzero(problem.outscores(curves.max(axis=1), now)).tolist():
        helpful.setdefault(problem.space.action[step], []).append(step)
    is_record = curves == np.maximum.accumulate(curves, axis=1)
    is_record[:, 1:] &= curves[:, 1:] > curves[:, :-1]
    for rungs in map(np.array, helpful.values()):
        # Extend each allocation by each number of uses that it can pay for, and that beats fewer.
        paid_for = (budget_left - spent)[:, None] // costs[rungs]
        allocation, rung, uses = np.nonzero((tries <= paid_for[:, :, None]) & is_record[rungs])
        action = rungs[rung]
        spent = spent[allocation] + uses * costs[action]
        promise = promise[allocation] + (curves[action, uses] - now)
        kept = _worth_their_cost(problem, spent, promise, more)
        counts, spent, promise = counts[allocation[kept]], spent[kept], promise[kept]
        counts[np.arange(len(kept)), action[kept]] = uses[kept]
    past = counts[beats(promise, problem.threshold)]
    return np.concatenate([past[:1], counts[np.argsort(-promise, kind="stable")[: 1 + more]]])


def _worth_their_cost(problem: Problem, spent: Array, promise: Array, more: int) -> Array:
    """Those that promise more than all cheaper ones, and the `more` best, the cheapest first."""
    order = np.lexsort((-promise, spent))
    record = np.maximum.accumulate(promise[order])
    is_kept = np.append(True, problem.outscores(record[1:], record[:-1]))
    if more:
        is_kept[np.argsort(-promise[order], kind="stable")[:more]] = True
    return order[is_kept]
