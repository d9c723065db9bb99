"""Two quick estimates, which show in advance that an exhaustive search cannot fit."""

import math

import numpy as np

from agency._util.arrays import Counts, IntegerCosts, Mask, NodeIds, first_positions, rank_within
from agency._util.keys import mix, uniform
from agency.engine.cost_units import spend
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes
from agency.engine.problem import Problem

# This is the birthday problem. Among n rows, 8 sqrt(n) random draws repeat a row 32 times on
# average, or more if some rows are likelier than others. So the probability of at most 8 repeats is
# under one in a million, and so few repeats show that there are more than n rows.
_DRAWS_PER_SQRT_ROWS = 8
_MOST_REPEATS = 8
_STEPS_AHEAD = 4
_CLEAR_EXCESS = 3  # the test is run only if a search looks set to exceed its limit by this factor

_ESTIMATES = 4  # of the number of combinations of amounts. The least of them counts.
_SAMPLES_AN_ESTIMATE = 64
_ESTIMATE_SLACK = 1.25  # the factor by which that least estimate may be too high


def too_many_rows(
    nodes: Nodes, layer: NodeIds, last_sizes: Counts, most_rows: float, *, may_end_early: bool
) -> Mask:
    """Who can clearly reach more than `most_rows`, since random steps seldom lead to the same row.

    `layer` is sorted by person, and `last_sizes` has the size of each person's previous layer. A
    search that may end early is judged on its next step alone.
    """
    problem = nodes.problem
    costs = nodes.graph.costs
    layer = layer[nodes.budget_left[layer] >= costs.min()]
    sizes = np.bincount(nodes.person[layer], minlength=len(problem.people))
    steps_ahead = 1 if may_end_early else _STEPS_AHEAD
    draws = _DRAWS_PER_SQRT_ROWS * most_rows**0.5

    growth = sizes / np.maximum(last_sizes, 1)
    looks_too_large = sizes * growth**steps_ahead > _CLEAR_EXCESS * most_rows
    is_cheaper_than_layer = sizes * len(costs) > draws * steps_ahead
    is_tested = looks_too_large & is_cheaper_than_layer & problem.mdp.can_stop
    if not is_tested.any():
        return is_tested

    # Each draw starts at a random node of its person's layer, and takes random steps.
    person = np.flatnonzero(is_tested).repeat(math.ceil(draws))
    keys = mix(problem.seeds[person], rank_within(person))
    start_draws, *step_draws = uniform(keys, 1 + steps_ahead).T
    layer_starts = sizes.cumsum() - sizes
    start = layer[layer_starts[person] + (start_draws * sizes[person]).astype(int)]
    _, state, budget_left = nodes.situations(start)
    graph = nodes.graph.empty_copy()  # so that the drawn states are not kept
    state = graph.add(nodes.graph.states[state])
    for step in (np.array(step_draws) * len(costs)).astype(int):
        affordable = np.flatnonzero(costs[step] <= budget_left)
        child = graph.step(state[affordable], step[affordable])[:, 0]
        moved = affordable[child != NONE]
        state[moved] = child[child != NONE]
        budget_left[moved] = spend(budget_left[moved], costs[step[moved]])

    different = first_positions(mix(person, graph.row_keys(state)))
    different_rows = np.bincount(person[different], minlength=len(sizes))
    return different_rows >= max(2, math.ceil(draws) - _MOST_REPEATS)


def too_many_amounts(problem: Problem, budgets: IntegerCosts, most_combinations: float) -> Mask:
    """Who clearly has too many combinations of amounts, by Knuth's (1975) estimate.

    A sample takes a random part of each amount in turn, and multiplies the choices that it had.
    """
    space = problem.space
    person = problem.people.repeat(_ESTIMATES * _SAMPLES_AN_ESTIMATE)
    draws = uniform(mix(problem.seeds[person], rank_within(person)), len(space.up_to))
    states = problem.graph.states[problem.start_states[person]]
    budget_left = budgets[person]
    combinations = np.ones(len(person))
    for action in np.flatnonzero(space.is_amount).tolist():
        most_units = space.most(states, action, space.affordable(budget_left)[:, action])
        choices = most_units + 1  # none is a choice too
        units = (draws[:, action] * choices).astype(int)
        _, budget_left = space.take(states, budget_left, action, units)
        combinations *= choices
    estimates = combinations.reshape(-1, _ESTIMATES, _SAMPLES_AN_ESTIMATE).mean(axis=2)
    return estimates.min(axis=1) > _ESTIMATE_SLACK * most_combinations
