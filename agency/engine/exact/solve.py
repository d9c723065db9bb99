"""Bellman's equation over a list of transitions. `__init__.py` states it, and maps its symbols.

The exhaustive search ends here, and so do MCTS and beam search, on the nodes that they have seen.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, Mask, NodeIds, Positions, StepIds, Utilities, starts_run
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, UNKNOWN, Problem, beats

Comparison = Callable[[Array, Array], Mask]  # whether the first is clearly greater than the second


class Values(NamedTuple):
    """Each node's value, under four objectives. More is better, and NaN stands for not known.

    The first objective is V. Each later one only breaks the ties that the earlier ones leave. Each
    array ends with one more NaN, so that a child of NONE, which is -1, has no value.
    """

    goal: Array  # the expected utility or, with a threshold, the probability of approval
    saving: Array  # minus the expected cost
    utility_if_approved: Array  # the expected utility, counting 0 for any end that is denied
    next_utility: Array  # one step ahead only, so that the largest gain comes first

    def at(self, node: NodeIds) -> "Values":
        return Values(*(objective[node] for objective in self))


def terminal_values(nodes: Nodes, utility: Utilities) -> Values:
    """R(s): the value of ending at each node. `utility` is NaN where that is not known."""
    utility = np.append(utility[: len(nodes)], np.nan)
    is_approved = nodes.problem.is_approved(utility)
    zero_if_known = 0 * utility
    goal = utility if nodes.problem.reach is None else is_approved + zero_if_known
    return Values(
        goal=goal,
        saving=zero_if_known,
        utility_if_approved=is_approved * utility,
        next_utility=utility,
    )


def solve(nodes: Nodes, layers: list[Transitions], terminal: Values) -> tuple[StepIds, Values]:
    """Each node's best step and its values, by value iteration.

    Every node starts with the value of stopping there. A *sweep* then applies `bellman` to each
    layer of transitions. The first sweep goes from the last layer back, which is enough if no step
    leads back to an earlier layer. Otherwise a node's value can change after a parent has read it.
    Another sweep, in the other direction, passes such changes on, until none is left.
    """
    values = Values(*map(np.copy, terminal))
    best_step = np.where(np.isnan(terminal.goal), UNKNOWN, STOP)
    # Only transitions into a node with news are looked at. A person who may stop, and only wants to
    # be approved, has no use for a node at which they are denied.
    has_news = terminal.goal > 0 if nodes.problem.wants_recourse else best_step == STOP
    while has_news.any():
        layers = layers[::-1]
        was_read = np.zeros(len(best_step), bool)
        changed_after_reading = np.zeros(len(best_step), bool)
        for layer in layers:
            was_read[layer.child] = True
            leads_to_news = has_news.take(layer.child.T).any(axis=0)
            if not leads_to_news.any():
                continue
            best, offer = bellman(
                nodes, layer.take(np.flatnonzero(leads_to_news)), values, terminal
            )
            # A tie on every objective goes to the step with the lower number.
            offered = (*offer, -best.step)
            held = (*values.at(best.parent), -best_step[best.parent])
            improves = is_better(nodes.problem, offered, held)
            improved = best.parent[improves]
            best_step[improved] = best.step[improves]
            for objective, new_values in zip(values, offer, strict=True):
                objective[improved] = new_values[improves]
            has_news[improved] = True
            changed_after_reading[improved] = was_read[improved]
        has_news = changed_after_reading
    return best_step[:-1], values


def bellman(
    nodes: Nodes, transitions: Transitions, values: Values, terminal: Values
) -> tuple[Transitions, Values]:
    """One back-up: the transition with the highest Q at each parent, and its Q-values.

    A parent at which no transition beats stopping is left out.
    """
    # `next_utility` is read from the child itself, and is not backed up from further on.
    child_values = values._replace(next_utility=terminal.next_utility)._asdict()
    comparisons = dict(zip(Values._fields, _comparisons(nodes.problem), strict=False))

    def q_values(transitions: Transitions, objective: str) -> Array:
        """Q(s, b, a): the mean of the children's values, over the outcomes whose value is known."""
        expected = nodes.expected(child_values[objective], transitions)
        if objective == "saving":
            return expected - nodes.graph.space.price(transitions.step)
        return expected

    going_on = q_values(transitions, "goal")
    stopping = terminal.goal[transitions.parent]
    cannot_stop = np.isnan(stopping) & ~np.isnan(going_on)
    beats_stopping = (comparisons["goal"](going_on, stopping) | cannot_stop).nonzero()[0]
    best = transitions.take(beats_stopping)
    best = _argmax(best, going_on.take(beats_stopping), comparisons["goal"])
    for tie_breaker in Values._fields[1:]:
        if starts_run(best.parent).all():  # each parent has one transition left
            break
        best = _argmax(best, q_values(best, tie_breaker), comparisons[tie_breaker])
    best = best.take(_first_of_each_parent(best))
    return best, Values(*(q_values(best, objective) for objective in Values._fields))


def is_better(problem: Problem, offered: Sequence[Array], held: Sequence[Array]) -> Mask:
    """Compare by each objective in turn, until one does not tie. Anything beats an unknown goal."""
    better = np.zeros(len(offered[0]), bool)
    by_objective = list(zip(offered, held, _comparisons(problem), strict=False))
    for new, old, is_above in reversed(by_objective):  # so that an earlier one overrules a later
        better = is_above(new, old) | (better & ~is_above(old, new))
    return better | np.isnan(held[0])


def _argmax(transitions: Transitions, q: Array, is_above: Comparison) -> Transitions:
    """Each parent's transitions whose `q` ties for the highest."""
    starts = _first_of_each_parent(transitions)
    counts = np.diff(starts, append=len(q))
    highest = np.fmax.reduceat(q, starts).repeat(counts)
    return transitions.take(np.flatnonzero(~is_above(highest, q)))


def _first_of_each_parent(transitions: Transitions) -> Positions:
    return starts_run(transitions.parent).nonzero()[0]


def _comparisons(problem: Problem) -> list[Comparison]:
    """One for each objective, and one more for a step's number.

    Where the goal is a score, a difference within the model's rounding error is a tie.
    """
    comparisons: list[Comparison] = [problem.outscores if problem.reach is None else beats]
    comparisons += [beats] * len(Values._fields)
    return comparisons
