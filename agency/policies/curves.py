"""Advice from what-if curves. It is our addition, between one-step advice and a search.

A *what-if curve* shows a person's score after taking one action once, twice, and so on. It is the
individual conditional expectation of Goldstein and others (arXiv:1309.6392), drawn along an action.
"""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import (
    Array,
    IntegerCosts,
    PersonIds,
    StateIds,
    StepIds,
    Utilities,
    starts_run,
)
from agency.engine.problem import Problem, Situations, Solution
from agency.engine.what_if import what_if
from agency.policies.allocations import best_allocations
from agency.policies.base import Policy
from agency.policies.choosing import best_step, until_reached


@dataclass(frozen=True)
class Curves(Policy):
    """Advice that looks ahead along each single action, and assumes that their gains add up.

    It scores each action taken once, twice and so on, which gives one what-if curve for each. It
    picks the counts that gain most within the budget, takes one step of the chosen action that
    gains most for its cost, and then looks again. One lookahead never scores a combination of
    actions.

    See Also
    --------
    agency.plots.what_if : Draw one person's curves.
    MCTS : Search over combinations of actions.

    Notes
    -----
    With `reach`, it picks the cheapest counts that promise approval, or else the largest gain.
    Without stochastic actions it makes at most (actions x steps**2) queries. The curve of an amount
    has up to 50 points. With stochastic actions, a sample stands in for a curve's outcomes beyond
    200 states.

    Where nobody may stop, each curve is one action that is kept up to the end, and the advice
    follows the best one. It can then do worse than `Greedy`.

    Its plans are never `proven`. They are optimal if the score is a sum with one part for each
    action, and there is no `chance`, `when`, `max_actions`, or bound that two actions share.

    Examples
    --------
    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Curves())["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    grid_size = 50  # the points on the curve of an amount

    def plan(self, problem: Problem) -> Solution:
        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            situations = (person, state, budget_left)
            return next_step(problem, situations, what_if(problem, situations))

        return until_reached(problem, choose)


def next_step(problem: Problem, situations: Situations, curves: Utilities) -> StepIds:
    """Each person's next step, from their `curves`, which are (people, steps, repeats)."""
    person, state, budget_left = situations
    if problem.mdp.can_stop:
        merit = _gain_per_cost(problem, curves, budget_left)
    else:
        merit = np.where(problem.graph.allowed(state, budget_left), curves[:, :, -1], np.nan)
    return best_step(problem, person, budget_left, merit, to_beat=0)


def _gain_per_cost(problem: Problem, curves: Utilities, budget_left: IntegerCosts) -> Array:
    """(people, steps): the gain for its cost, if a step is taken as often as is best, or NaN."""
    allocations = best_allocations(problem, curves, budget_left)
    counts = allocations.counts[starts_run(allocations.person)]  # each person's first is their best
    utility = np.take_along_axis(curves, counts[:, :, None], axis=2)[:, :, 0]
    gains = utility - curves[:, :, 0]
    return gains / np.where(counts > 0, counts * problem.space.prices, np.nan)
