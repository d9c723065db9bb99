"""Advice from what-if curves. It is our addition, between one-step advice and a search.

A *what-if curve* shows a person's score after taking one action once, twice, and so on. It is the
individual conditional expectation of Goldstein and others (arXiv:1309.6392), drawn along an action.
"""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Array, starts_run
from agency.engine.problem import Problem, Situations, Solution
from agency.engine.what_if import what_if
from agency.policies.allocations import best_allocations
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

    grid_size = 50  # the points on the curve of an amount

    def plan(self, problem: Problem) -> Solution:
        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            at = person, state, budget_left
            return next_step(problem, at, what_if(problem, at))

        return until_reached(problem, choose)


def next_step(problem: Problem, at: Situations, curves: Array) -> Array:
    """Each person's action, from `curves`: their utilities as (people, actions, tries)."""
    person, state, budget_left = at
    if problem.mdp.can_stop:
        merit = _rates(problem, curves, budget_left)
    else:
        merit = np.where(problem.graph.allowed(state, budget_left), curves[:, :, -1], np.nan)
    return best_step(problem, person, budget_left, merit, to_beat=0)


def _rates(problem: Problem, curves: Array, budget_left: Array) -> Array:
    """What each action gains for its cost, if it is taken as often as is best. NaN if never."""
    allocations = best_allocations(problem, curves, budget_left)
    counts = allocations.counts[starts_run(allocations.person)]
    gains = np.take_along_axis(curves, counts[:, :, None], axis=2)[:, :, 0] - curves[:, :, 0]
    return gains / np.where(counts > 0, counts * problem.space.prices, np.nan)
