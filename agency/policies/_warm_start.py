"""Trials seldom meet a long run of bad luck, so MCTS starts with greedy's reply to each one."""

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import STOP, Choose, Problem
from agency._keys import Array, first_of_each, mix, rank_within
from agency.policies._explored import Explored
from agency.policies.greedy import Greedy

_BRANCHES = 64  # a person's likeliest branches, at each step


def _greedy_within(problem: Problem, rows: int) -> Choose:
    """Eq. 2, until a person has used `rows`."""
    greedy = Greedy().plan(problem)

    def choose(person: Array, state: Array, left: Array) -> Array:
        children, _ = problem.graph.moves(state, left)
        node, child = np.nonzero(children != NONE)[0], children[children != NONE]
        problem.ask_within(person[node], child, rows)
        node = np.setdiff1d(node, node[~problem.has_asked(person[node], child)])
        action = np.full(len(person), STOP)
        action[node] = greedy(person[node], state[node], left[node])
        return action

    return choose


def keep_greedy_branches(problem: Problem, explored: Explored, person: Array, rows: int) -> None:
    """Follow greedy advice through the outcomes of chance, the likeliest first, within `rows`."""
    choose = _greedy_within(problem, rows)
    state, left = problem.roots[person], problem.budget[person]
    chance: Array = np.ones(len(person))
    while len(person):
        action = choose(person, state, left)
        going = np.flatnonzero(action != STOP)
        children, chances = problem.graph.step(state[going], action[going])
        move, outcome = np.nonzero(children != NONE)
        state, source = children[move, outcome], going[move]
        person, left = person[source], left[source] - problem.graph.costs[action[source]]
        merged, first = first_of_each(mix(person, state, left))
        chance = np.bincount(merged, chance[source] * chances[move, outcome])[merged]
        kept = first[np.lexsort((-chance[first], person[first]))]
        kept = kept[rank_within(person[kept]) < _BRANCHES]
        person, state, left, chance = person[kept], state[kept], left[kept], chance[kept]
        explored.keep(person, state)
