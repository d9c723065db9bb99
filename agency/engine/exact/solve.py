"""Eq. 3, by Bellman's equation over a list of transitions.

The walk of a proof ends here, and so does every search. `Exact` has one faster way for sure steps
of equal cost, which is `steps_table`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, starts_run
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, UNKNOWN, Problem, beats

Comparison = Callable[[Array, Array], Array]


class Values(NamedTuple):
    """What a person wants, as an array over the nodes for each aim, with NaN where it is unknown.

    Each aim only breaks the ties that earlier ones leave. A node is a person in a state with some
    budget left. Each array ends with one more NaN, which stands for a child that does not exist.
    """

    goal: Array  # the expected utility or, with a threshold, the chance of getting past it
    saving: Array  # minus the expected cost
    utility_if_past: Array  # the expected utility, counting 0 for any end that is not past
    next_utility: Array  # one step ahead only, so that the largest gain comes first

    def at(self, node: Array) -> "Values":
        return Values(*(aim[node] for aim in self))


def terminal_values(nodes: Nodes, utility: Array) -> Values:
    """Eq. 1: the reward for ending at each node. `utility` is NaN if impossible or unknown."""
    problem, utility = nodes.problem, np.append(utility[: len(nodes)], np.nan)
    past, zero_or_nan = problem.is_approved(utility), 0 * utility
    goal = utility if problem.reach is None else past + zero_or_nan
    return Values(goal, zero_or_nan, past * utility, utility)


def bellman(
    nodes: Nodes, steps: Transitions, values: Values, terminal: Values
) -> tuple[Transitions, Values]:
    """V(s) = max(R(s), max over a of Q(s, a)), where Q(s, a) is the mean of V(s') over chance.

    The mean is over the outcomes whose value is known. Gives the best of these transitions and its
    Q-values, for each parent s at which one beats stopping.
    """
    after = values._replace(next_utility=terminal.next_utility)._asdict()
    is_above = _comparisons(nodes.problem)

    def q(steps: Transitions, aim: str) -> Array:
        price = nodes.graph.space.price(steps.step) if aim == "saving" else 0
        return nodes.expected(after[aim], steps) - price

    going_on, stopping = q(steps, "goal"), terminal.goal[steps.parent]
    helps = is_above[0](going_on, stopping) | (np.isnan(stopping) & ~np.isnan(going_on))
    helping = helps.nonzero()[0]
    steps = _argmax(steps.take(helping), going_on.take(helping), is_above[0])
    for aim, above in zip(Values._fields[1:], is_above[1:], strict=False):
        if starts_run(steps.parent).all():  # no tie is left to break
            break
        steps = _argmax(steps, q(steps, aim), above)
    steps = steps.take(_starts(steps.parent))  # of steps that tie on every aim, the first
    return steps, Values(*(q(steps, aim) for aim in after))


def solve(nodes: Nodes, layers: list[Transitions], terminal: Values) -> tuple[Array, Values]:
    """Each node's best step and its values, by value iteration.

    A *sweep* applies `bellman` to each layer. The first goes from the last layer back, and so
    solves a tree. In a cycle, a value can change after a parent has read it. Another sweep passes
    that on, in the other direction. Only the transitions into a changed value are looked at.
    """
    values = Values(*map(np.copy, terminal))
    best = np.where(np.isnan(terminal.goal), UNKNOWN, STOP)
    # Someone who may stop and only wants to get past has no use for a node that cannot.
    has_changed = terminal.goal > 0 if nodes.problem.wants_recourse else best == STOP
    while has_changed.any():
        layers = layers[::-1]
        was_read, changed_late = np.zeros((2, len(best)), bool)  # late: after it was read
        for layer in layers:
            was_read[layer.child] = True
            if len(due := np.flatnonzero(has_changed.take(layer.child.T).any(axis=0))):
                (node, step, _), offer = bellman(nodes, layer.take(due), values, terminal)
                # A tie on every aim goes to the step with the lower number.
                wins = is_better(nodes.problem, (*offer, -step), (*values.at(node), -best[node]))
                for aim, offered in zip((*values, best), (*offer, step), strict=True):
                    aim[node[wins]] = offered[wins]
                has_changed[node[wins]], changed_late[node[wins]] = True, was_read[node[wins]]
        has_changed = changed_late
    return best[:-1], values


def _argmax(steps: Transitions, q: Array, is_above: Comparison) -> Transitions:
    """Each parent's steps that no other is above."""
    starts = _starts(steps.parent)
    top = np.fmax.reduceat(q, starts).repeat(np.diff(starts, append=len(q)))
    return steps.take(np.flatnonzero(~is_above(top, q)))


def _starts(parent: Array) -> Array:
    return starts_run(parent).nonzero()[0]


def _comparisons(problem: Problem) -> list[Comparison]:
    """For each aim, and then for a step's number. A model's own rounding is no gain in the goal."""
    return [problem.outscores if problem.reach is None else beats, *[beats] * len(Values._fields)]


def is_better(problem: Problem, offer: tuple[Array, ...], held: tuple[Array, ...]) -> Array:
    """Each aim counts only where those before it tie. Anything is better than an unknown goal."""
    better = np.zeros(len(offer[0]), bool)
    for new, old, is_above in list(zip(offer, held, _comparisons(problem), strict=False))[::-1]:
        better = is_above(new, old) | (better & ~is_above(old, new))
    return better | np.isnan(held[0])
