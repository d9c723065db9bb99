"""Eq. 3, by Bellman's equation over a list of transitions. Every planner ends here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.keys import Array
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, UNKNOWN, Problem, beats


class Values(NamedTuple):
    """What a person wants, as an array over the nodes for each aim, with NaN where it is unknown.

    Each aim only breaks the ties that earlier ones leave.
    """

    goal: Array  # the expected utility or, with a threshold, the chance of getting past it
    saving: Array  # minus the expected cost
    margin: Array  # the expected utility of the terminal states that are past
    next_utility: Array  # after one step, so that the largest gain comes first

    def at(self, node: Array) -> "Values":
        return Values(*(aim[node] for aim in self))


def terminal_values(nodes: Nodes, utility: Array) -> Values:
    """Eq. 1: the reward for ending at each node. `utility` is NaN if impossible or unknown."""
    problem, utility = nodes.problem, np.append(utility[: len(nodes)], np.nan)
    past, nothing = problem.is_past(utility), 0 * utility
    goal = utility if problem.reach is None else past + nothing
    return Values(goal, nothing, past * utility, utility)


def solve(nodes: Nodes, layers: list[Transitions], terminal: Values) -> tuple[Array, Values]:
    """Each node's best step and its value: V(s) = max(ending at s, the Q-value of each step).

    The last layer goes first, so one sweep solves a tree. If a value changes after a parent has
    read it, as in a cycle, the sweeps go to and fro until none does (Bellman and Ford's method).
    """
    values, best = Values(*map(np.copy, terminal)), np.where(np.isnan(terminal.goal), UNKNOWN, STOP)
    # Someone who may stop and only wants to get past has no use for a node that cannot.
    only_ways_in = nodes.problem.reach is not None and nodes.problem.mdp.can_stop
    changed_at = np.where(terminal.goal > 0 if only_ways_in else best == STOP, 0, -1)
    order, read_at, clock = list(range(len(layers))), np.zeros(len(layers), int), 0
    while order and changed_at.max() >= read_at.min():
        order.reverse()
        for number in order:
            is_stale = changed_at.take(layers[number].child.T).max(axis=0) >= read_at[number]
            read_at[number] = clock = clock + 1
            if is_stale.any():
                stale = layers[number].take(np.flatnonzero(is_stale))
                (parent, step, _), offer = _best_steps(nodes, stale, values, terminal)
                held = *values.at(parent), -best[parent]
                gains = is_better(nodes.problem, (*offer, -step), held)
                for aim, offered in zip(values, offer, strict=True):
                    aim[parent[gains]] = offered[gains]
                best[parent[gains]], changed_at[parent[gains]] = step[gains], clock
    return best[:-1], values


def _best_steps(
    nodes: Nodes, steps: Transitions, values: Values, terminal: Values
) -> tuple[Transitions, Values]:
    """Each parent's best step among those that beat ending there, and its Q-values."""
    aims = values._replace(next_utility=terminal.next_utility)

    def q_values(aim: Array) -> Array:
        price = nodes.graph.space.price(steps.step) if aim is aims.saving else 0
        return nodes.expected(aim, steps) - price

    for aim, is_above in zip(aims, _comparisons(nodes.problem), strict=False):
        offers, starts = q_values(aim), _starts(steps.parent)
        top = np.fmax.reduceat(offers, starts).repeat(np.diff(starts, append=len(offers)))
        is_kept = ~is_above(top, offers)
        if aim is aims.goal:
            stopping = terminal.goal[steps.parent]
            is_kept &= is_above(offers, stopping) | (np.isnan(stopping) > np.isnan(offers))
        steps = steps.take(np.flatnonzero(is_kept))
    steps = steps.take(_starts(steps.parent))
    return steps, Values(*map(q_values, aims))


def _starts(parent: Array) -> Array:
    return np.flatnonzero(np.diff(parent, prepend=-1))


def _comparisons(problem: Problem) -> list[Callable[[Array, Array], Array]]:
    """For each aim, and then for a step's number. A model's own rounding is no gain in the goal."""
    return [problem.outscores if problem.reach is None else beats, *[beats] * len(Values._fields)]


def is_better(problem: Problem, offer: tuple[Array, ...], held: tuple[Array, ...]) -> Array:
    """Each aim counts only where those before it tie. Anything is better than an unknown goal."""
    better = np.zeros(len(offer[0]), bool)
    for new, old, is_above in list(zip(offer, held, _comparisons(problem), strict=False))[::-1]:
        better = is_above(new, old) | (better & ~is_above(old, new))
    return better | np.isnan(held[0])
