"""The true optimum, by dynamic programming over (state, remaining budget).

    V(s, b) = max( D(s) if the person may end at s,
                   max over allowed a of  sum over s' of T(s' | s, a) V(s', b - cost(a)) )

The action that attains the maximum is pi*(s) in Eq. 3. Ties go to the lower expected cost, and
then to the larger gain at once, so that a plan puts its most telling step first.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agency._checks import check_positive
from agency._engine.graph import NONE
from agency._engine.groups import Limits
from agency._engine.problem import STOP, Choose, Problem, beats
from agency._keys import Array
from agency.policy import Policy

UNKNOWN = -2  # the action at a node that the search never valued
Layers = dict[int, Array]
"""Remaining budget -> the sorted states that can be met with that much left."""


class Steps(Protocol):
    def __len__(self) -> int: ...
    def step(self, ids: Array, actions: int) -> tuple[Array, Array]: ...


def expand(problem: Problem, graph: Steps, roots: Array, budget: Array) -> Layers:
    """Every node that the roots can reach. Asks the model nothing."""
    costs, layers, nodes = problem.graph.costs, {}, 0
    pending = defaultdict(list, {int(left): [roots[budget == left]] for left in np.unique(budget)})
    while pending:
        left = max(pending)
        met = np.zeros(len(graph) + 1, bool)  # the spare last entry takes NONE
        for arrivals in pending.pop(left):
            met[arrivals] = True
        layers[left] = ids = np.flatnonzero(met[:-1])
        nodes += len(ids)
        problem.graph.fullness(extra_bytes=26 * nodes + 50_000 * len(layers))
        for action in np.flatnonzero(costs <= left):
            children, _ = graph.step(ids, int(action))
            if (children != NONE).any():
                pending[left - int(costs[action])].append(children)
    return layers


def final_states(problem: Problem, graph: Steps, ids: Array, left: int) -> Array:
    """Which of these states the decision can be taken on."""
    final = np.ones(len(ids), bool)
    if not problem.mdp.can_stop:
        for action in np.flatnonzero(problem.graph.costs <= left):
            final &= graph.step(ids, int(action))[0][:, 0] == NONE
    return final


def back_up(
    problem: Problem, graph: Steps, layers: Layers, utility: Array
) -> Callable[[Array, Array], Array]:
    """Solve the equation above, and return (state, left) -> the best action.

    `utility` has an entry for each state. NaN means "not known", and is left out of expectations.
    """
    costs = problem.graph.costs
    reward, tie_break = problem.reward(utility)
    reward, at_once = np.where(np.isnan(utility), np.nan, reward), np.append(utility, np.nan)
    values: dict[int, Array] = {}
    spending: dict[int, Array] = {}
    actions: dict[int, Array] = {}
    later_value, later_spend = np.full(len(graph) + 1, np.nan), np.zeros(len(graph) + 1)
    for left in sorted(layers):
        ids = layers[left]
        final = final_states(problem, graph, ids, left)
        value, spend = np.full(len(ids), -np.inf), np.zeros(len(ids))
        value[final], spend[final] = reward[ids[final]], tie_break[ids[final]]
        value[np.isnan(value)] = -np.inf
        best = np.where(value > -np.inf, STOP, UNKNOWN).astype(np.int16)
        first_gain = np.full(len(ids), np.inf)
        for cost in np.unique(costs):
            if (rest := left - int(cost)) not in layers:
                continue
            later_value[layers[rest]], later_spend[layers[rest]] = values[rest], spending[rest]
            for action in np.flatnonzero(costs == cost):
                children, chances = graph.step(ids, int(action))
                q = _expectation(later_value[children], chances)
                rivals = np.flatnonzero(q >= value - 1e-13 * np.abs(q))
                q, held = q[rivals], value[rivals]
                children, chances = children[rivals], chances[rivals]
                paid = cost + _expectation(later_spend[children], chances)
                gain, saving = _expectation(at_once[children], chances), spend[rivals] - paid
                wins = (
                    beats(q, held)
                    | (saving > 1e-5)
                    | (saving > -1e-5) & (gain > first_gain[rivals])
                )
                winners = rivals[wins]
                first_gain[winners] = gain[wins]
                value[winners], spend[winners], best[winners] = q[wins], paid[wins], action
        values[left] = np.where(best == UNKNOWN, np.nan, value)
        spending[left], actions[left] = spend, best

    def best_action(state: Array, left: Array) -> Array:
        action = np.full(len(state), UNKNOWN)
        for level in set(np.unique(left).tolist()) & layers.keys():
            here, ids = np.flatnonzero(left == level), layers[level]
            at = np.searchsorted(ids, state[here]).clip(max=len(ids) - 1)
            action[here] = np.where(ids[at] == state[here], actions[level][at], UNKNOWN)
        return action

    return best_action


def _expectation(values: Array, chances: Array) -> Array:
    if values.shape[1] == 1:
        return values[:, 0]
    total, weight = np.zeros(len(values)), np.zeros(len(values))
    for value, chance in zip(values.T, chances.T, strict=True):
        known = ~np.isnan(value)
        total += np.where(known, value, 0) * chance
        weight += known * chance
    return total / np.where(weight > 0, weight, np.nan)


def solve(
    problem: Problem, roots: Array, budget: Array
) -> tuple[Callable[[Array, Array], Array], int]:
    """The optimal policy from these roots, and the number of distinct rows that it took."""
    graph = problem.graph
    layers = expand(problem, graph, roots, budget)
    needed = np.zeros(len(graph), bool)
    for left, ids in layers.items():
        needed[ids[final_states(problem, graph, ids, left)]] = True
    states = np.flatnonzero(needed)
    utility = np.full(len(graph), np.nan)
    utility[states] = problem.utility(states)  # all at once: a call costs as much as 2,000 rows
    best_action = back_up(problem, graph, layers, utility)
    return best_action, len(np.unique(graph.row_keys(states)))


@dataclass(frozen=True)
class Exact(Policy):
    """Scores every reachable state. Refuses, before any query, if one person's exceed `megabytes`.

    People share states, so each is charged an equal share of their group's rows.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=Exact())["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    megabytes: float = 400

    def __post_init__(self) -> None:
        check_positive("megabytes", self.megabytes)

    def limits(self) -> Limits:
        # Small graphs stay in the processor's cache.
        return Limits(500, min(self.megabytes, 50), self.megabytes)

    def plan(self, problem: Problem) -> Choose:
        best_action, rows = solve(problem, problem.roots, problem.budget)
        problem.queries.counts += rows / len(problem.roots)
        problem.proven[:] = True
        return lambda person, state, left: best_action(state, left)
