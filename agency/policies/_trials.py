"""The roll-outs of MCTS: how a new plan is drawn from a good one, and how it is played out."""

from typing import NamedTuple

import numpy as np

from agency._graph import NONE
from agency._keys import Array, mix, uniform
from agency._problem import STOP, Choose, Problem
from agency.policies.exact import UNKNOWN


class Trials(NamedTuple):
    """Played-out plans, one a row."""

    person: Array  # (n,)
    luck: Array  # (n,) the key that decides each chance outcome
    plan: Array  # (n, most steps) the actions taken, padded with NONE
    path: Array  # (n, most steps) the state after each, padded with NONE
    end: Array  # (n,) the last state
    cost: Array  # (n,) in ticks

    def take(self, rows: Array) -> "Trials":
        return Trials(*(column.take(rows, axis=0) for column in self))

    def join(self, other: "Trials") -> "Trials":
        return Trials(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


def vary(
    plan: Array, keys: Array, weights: Array, costs: Array, budget: Array, fill: bool
) -> Array:
    """Keep part of each plan, put in a run of one action, and fill up with a run of another.

    Runs cross the flat stretches and dips that stall a search by single steps. `weights`
    (n, actions) says how often to draw each action. Without `fill` the second run is optional.
    """
    steps = np.arange(plan.shape[1])
    draws = uniform(keys, 9)
    kind, where, span, first, second, size, length, tail, place = draws.T
    count = (plan != NONE).sum(axis=1)
    start = (where * count).astype(int)
    width = 1 + (span**2 * count).astype(int)
    window = (steps >= start[:, None]) & (steps < (start + width)[:, None])
    scattered = (uniform(mix(keys), len(steps)) < (0.6 * span**2)[:, None]) | (
        steps == start[:, None]
    )
    one_action = plan == plan[np.arange(len(plan)), start][:, None]
    dropped = np.where(
        (kind < 0.3)[:, None], window, np.where((kind < 0.75)[:, None], scattered, one_action)
    )
    kept = (plan != NONE) & ~(dropped & (kind < 0.9)[:, None])
    rest = np.full((len(plan), len(steps) + 1), NONE, plan.dtype)
    rest[np.nonzero(kept)[0], (kept.cumsum(axis=1) - 1)[kept]] = plan[kept]
    count = kept.sum(axis=1)

    ladder = weights.cumsum(axis=1)
    first, second = ((ladder < (u * ladder[:, -1])[:, None]).sum(axis=1) for u in (first, second))
    room = np.maximum((budget - (costs[plan] * kept).sum(axis=1)) // costs[first], 1)
    run = np.where(size < 0.4, room, (length**2 * room).astype(int) + (size < 0.95))
    at = np.where(kind < 0.3, start, (place * (count + 1)).astype(int))[:, None]
    filler = np.where(fill | (tail < 0.6), second, NONE)[:, None]

    slots = np.arange(len(steps) + min(len(steps), 3))
    source = np.where(slots < at, slots, slots - run[:, None]).clip(0, len(steps))
    wish = np.take_along_axis(rest, source, axis=1)
    wish = np.where(wish == NONE, filler, wish)
    return np.where((slots >= at) & (slots < at + run[:, None]), first[:, None], wish)


def play(
    problem: Problem,
    person: Array,
    luck: Array,
    wishes: Array,
    budget: Array,
    guide: Choose | None = None,
) -> Trials:
    """Take each wished action that is possible, or `guide`'s wherever it has an opinion."""
    graph = problem.graph
    state, left, taken = problem.roots[person], budget.copy(), np.zeros(len(person), int)
    plan = np.full((len(person), most_steps(problem)), NONE, np.int16)
    path = np.full(plan.shape, NONE, np.int32)
    for wish in wishes.T:
        if guide is not None:
            advised = guide(person, state, left)
            wish = np.where(advised == UNKNOWN, wish, advised)
        if not problem.mdp.can_stop:
            wish = or_first_allowed(problem, state, left, wish)
        who = np.flatnonzero((wish != NONE) & (graph.costs[wish] <= left))
        children, chances = graph.step(state[who], wish[who])
        child = children[:, 0]
        if problem.mdp.outcomes > 1:
            draw = uniform(mix(luck[who], taken[who]), 1)
            outcome = (chances.cumsum(axis=1)[:, :-1] < draw).sum(axis=1)
            child = children[np.arange(len(who)), outcome]
        who, child = who[child != NONE], child[child != NONE]
        action, step = wish[who], taken[who]
        plan[who, step], path[who, step], state[who] = action, child, child
        left[who] -= graph.costs[action]
        taken[who] += 1
    return Trials(person, luck, plan, path, state, budget - left)


def most_steps(problem: Problem) -> int:
    return max(1, int(problem.budget.max() // problem.graph.costs.min()))


def or_first_allowed(problem: Problem, state: Array, left: Array, wish: Array) -> Array:
    """Where one must act: the wish if it is possible, else the first action that is."""
    graph, wish = problem.graph, wish.copy()
    possible = (wish != NONE) & (graph.costs[wish] <= left)
    possible[possible] = graph.step(state[possible], wish[possible])[0][:, 0] != NONE
    allowed = graph.moves(state[~possible], left[~possible])[0][:, :, 0] != NONE
    wish[~possible] = np.where(allowed.any(axis=1), allowed.argmax(axis=1), STOP)
    return wish
