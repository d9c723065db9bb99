"""Two quick ways to see that a walk cannot fit, so that it is not begun, or not carried on."""

import math

import numpy as np

from agency._util.arrays import Array, first_of_each, rank_within
from agency._util.keys import mix, uniform
from agency.engine.cost_units import spend
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes
from agency.engine.problem import Problem

# Among n rows, 8 sqrt(n) random draws repeat a row 32 times on average, or more if some rows are
# likelier than others. So the chance of at most 8 repeats is under one in a million.
_DRAWS_A_ROOT, _MOST_REPEATS = 8, 8
_STEPS_AHEAD, _CLEARLY = 4, 3  # a walk must look set to pass its limit by this factor
_GUESSES, _SAMPLES, _SLACK = 4, 64, 1.25  # the least of the guesses may be out by this factor


def too_many_rows(nodes: Nodes, layer: Array, before: Array, rows: float, only_next: bool) -> Array:
    """Who can clearly reach more than so many `rows`, since random steps seldom lead to the same.

    `layer` is sorted by person, and `before` has the size of each one's last. A walk that may end
    early is judged on `only_next` step.
    """
    problem, graph = nodes.problem, nodes.graph.empty_copy()  # so that the draws are not kept
    layer = layer[nodes.budget_left[layer] >= graph.costs.min()]
    sizes = np.bincount(nodes.person[layer], minlength=len(problem.people))
    ahead, draws = 1 if only_next else _STEPS_AHEAD, _DRAWS_A_ROOT * rows**0.5
    # The draws must be likely to tell, and cost less than the layer that they may save.
    is_tested = sizes * (sizes / np.maximum(before, 1)) ** ahead > _CLEARLY * rows
    is_tested &= (sizes * len(graph.costs) > draws * ahead) & problem.mdp.can_stop
    if not is_tested.any():
        return is_tested
    person = np.flatnonzero(is_tested).repeat(math.ceil(draws))
    first, *picks = uniform(mix(problem.seeds[person], rank_within(person)), 1 + ahead).T
    place = (sizes.cumsum() - sizes)[person] + (first * sizes[person]).astype(int)
    _, state, budget_left = nodes.situations(layer[place])
    state = graph.add(nodes.graph.states[state])
    for step in (np.array(picks) * len(graph.costs)).astype(int):
        paid = np.flatnonzero(graph.costs[step] <= budget_left)
        child = graph.step(state[paid], step[paid])[:, 0]
        moved = paid[child != NONE]
        state[moved] = child[child != NONE]
        budget_left[moved] = spend(budget_left[moved], graph.costs[step[moved]])
    different = person[first_of_each(mix(person, graph.row_keys(state)))[1]]
    return np.bincount(different, minlength=len(sizes)) >= max(2, math.ceil(draws) - _MOST_REPEATS)


def too_many_amounts(problem: Problem, budgets: Array, rows: float) -> Array:
    """Who clearly has more combinations of amounts than `rows`, by Knuth's (1975) estimate.

    A sample takes a random part of each amount in turn, and multiplies the choices that it had.
    """
    space, person = problem.space, problem.people.repeat(_GUESSES * _SAMPLES)
    draws = uniform(mix(problem.seeds[person], rank_within(person)), len(space.up_to))
    states, budget_left = problem.graph.states[problem.roots[person]], budgets[person]
    combinations = np.ones(len(person))
    for action in np.flatnonzero(space.is_amount).tolist():
        choices = space.most(states, action, space.affordable(budget_left)[:, action]) + 1
        wish = (draws[:, action] * choices).astype(int)
        _, budget_left = space.take(states, budget_left, action, wish)
        combinations *= choices
    return combinations.reshape(-1, _GUESSES, _SAMPLES).mean(axis=2).min(axis=1) > _SLACK * rows
