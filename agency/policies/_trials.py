"""The roll-outs of MCTS: how a new plan is drawn from a good one, and how it is played out."""

from typing import NamedTuple

import numpy as np

from agency._graph import NONE, Graph
from agency._keys import Array, mix, state_keys, uniform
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
    plan: Array, donor: Array, keys: Array, opposite: Array, costs: Array, budget: Array, fill: bool
) -> Array:
    """Keep part of each plan, put in a run of one action, and fill up with runs of two more.

    Runs cross the flat stretches and dips that stall a search by single steps. The first run is
    sometimes borrowed from `donor`, another good plan. `opposite` (n, actions) is the action that
    would undo each one. Without `fill`, some plans are left short of the budget.
    """
    rows, steps = np.arange(len(plan)), np.arange(plan.shape[1])
    kind, where, span, size, length, place, borrow, gift, tail, split, *picks = uniform(keys, 13).T
    first, second, third = (np.array(picks) * len(costs)).astype(plan.dtype)
    gift = donor[rows, (gift * (donor != NONE).sum(axis=1)).astype(int)]
    borrowed = (borrow < 0.35) & (gift != NONE)
    first = np.where(borrowed, gift, first)

    # Drop scattered steps, every use of one action, nothing, or everything.
    start = (where * (plan != NONE).sum(axis=1)).astype(int)
    scattered = (uniform(mix(keys), len(steps)) < 0.6 * span[:, None] ** 3) | (
        steps == start[:, None]
    )
    dropped = np.where(kind[:, None] < 0.25, scattered, plan == plan[rows, start][:, None])
    dropped = np.where(kind[:, None] < 0.74, dropped, kind[:, None] > 0.86)
    kept = (plan != NONE) & ~dropped & (plan != opposite[rows, first][:, None])
    for action in (second, third):  # a filler that would undo a step becomes more of that step
        undone = opposite[rows, action]
        clashes = (undone == first) | ((plan == undone[:, None]) & kept).any(axis=1)
        action[clashes] = undone[clashes]
    rest = np.full((len(plan), len(steps) + 1), NONE, plan.dtype)
    rest[np.nonzero(kept)[0], (kept.cumsum(axis=1) - 1)[kept]] = plan[kept]
    count = kept.sum(axis=1)

    room = np.maximum((budget - (costs[plan] * kept).sum(axis=1)) // costs[first], 1)
    run = np.where(size < 0.3, room, (length * room).astype(int) + (size < 0.95))
    lacking = (donor == gift[:, None]).sum(axis=1) - (rest == gift[:, None]).sum(axis=1)
    run = np.where(borrowed & (lacking > 0), lacking, run)[:, None]
    at = np.where(kind < 0.15, start, (place * (count + 1)).astype(int))[:, None]

    slots = np.arange(len(steps) + min(len(steps), 3))  # spares, as some steps will not be allowed
    wish = np.take_along_axis(rest, np.where(slots < at, slots, slots - run).clip(0, len(steps)), 1)
    used = count[:, None] + run
    late = slots > used + 1.4 * split[:, None] * (len(steps) - used) - 0.5
    filler = np.where(late, third[:, None], second[:, None])
    wish = np.where((wish == NONE) & (fill | (tail[:, None] < 0.8)), filler, wish)
    return np.where((slots >= at) & (slots < at + run), first[:, None], wish)


def opposites(problem: Problem) -> Array:
    """(people, actions): the action that makes the reverse change to the first state, or NONE."""
    graph = problem.graph
    children = graph.moves(problem.roots, problem.budget)[0][:, :, 0]
    change = np.nan_to_num(graph.states[children] - graph.states[problem.roots][:, None]).astype(
        "f4"
    )
    forth, back = (
        state_keys(c.reshape(children.size, -1).astype(float)).reshape(children.shape)
        for c in (change, -change)
    )
    possible = children != NONE
    undoes = (forth[:, :, None] == back[:, None, :]) & possible[:, :, None] & possible[:, None, :]
    return np.where(undoes.any(axis=2), undoes.argmax(axis=2), NONE).astype(np.int16)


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
        draw = uniform(mix(luck[who], taken[who]), 1)[:, 0] if problem.mdp.outcomes > 1 else who
        child = sample_outcomes(graph, state[who], wish[who], draw)
        who, child = who[child != NONE], child[child != NONE]
        action, step = wish[who], taken[who]
        plan[who, step], path[who, step], state[who] = action, child, child
        left[who] -= graph.costs[action]
        taken[who] += 1
    return Trials(person, luck, plan, path, state, budget - left)


def sample_outcomes(graph: Graph, state: Array, action: Array, draw: Array) -> Array:
    """The next states that draws in [0, 1) pick, or NONE. Without chance the draws are unused."""
    children, chances = graph.step(state, action)
    if graph.mdp.outcomes == 1:
        return children[:, 0]
    outcome = (chances.cumsum(axis=1)[:, :-1] <= draw[:, None]).sum(axis=1)
    return children[np.arange(len(state)), outcome]


def main_action(plan: Array) -> Array:
    """The action that each plan takes most often."""
    width = int(plan.max(initial=0)) + 2
    slots = np.arange(len(plan))[:, None] * width + plan + 1
    return (
        np.bincount(slots.ravel(), minlength=len(plan) * width)
        .reshape(-1, width)[:, 1:]
        .argmax(axis=1)
    )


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
