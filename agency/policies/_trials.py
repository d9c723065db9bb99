"""The roll-outs of MCTS: how a new plan is drawn from a good one, and how it is played out."""

from typing import NamedTuple

import numpy as np

from agency._engine.graph import NONE, Graph
from agency._engine.problem import STOP, Choose, Problem
from agency._keys import Array, mix, state_keys, uniform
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
    # Arrays are (steps, n) in here: NumPy is several times faster along the long axis.
    plan, donor, trial = plan.T.copy(), donor.T.copy(), np.arange(len(plan))
    steps, draws = np.arange(len(plan), dtype=np.int16)[:, None], _draws(keys, 13 + len(plan))
    kind, where, span, size, length, place, borrow, pick, tail, split = draws[:10]
    first, second, third = (draws[10:13] * len(costs)).astype(np.int16)
    gift = donor[(pick * (donor != NONE).sum(axis=0)).astype(int), trial]
    borrowed = (borrow < 0.35) & (gift != NONE)
    first = np.where(borrowed, gift, first)

    # Drop scattered steps, or every use of one action, or nothing, or everything.
    start = (where * (plan != NONE).sum(axis=0)).astype(np.int16)
    dropped = (kind < 0.25) & ((draws[13:] < 0.6 * span**3) | (steps == start))
    dropped |= (kind >= 0.25) & (kind < 0.74) & (plan == plan[start, trial]) | (kind > 0.86)
    plan[dropped | (plan == opposite[trial, first])] = NONE
    for action in (second, third):  # a filler that would undo a step becomes more of that step
        undone = opposite[trial, action]
        clashes = (undone != NONE) & ((undone == first) | (plan == undone).any(axis=0))
        action[clashes] = undone[clashes]

    count = (plan != NONE).sum(axis=0)
    room = np.maximum((budget - np.append(costs, 0)[plan].sum(axis=0)) // costs[first], 1)
    run = np.where(size < 0.3, room, (length * room).astype(int) + (size < 0.95))
    lacking = (donor == gift).sum(axis=0) - (plan == gift).sum(axis=0)
    run = np.where(borrowed & (lacking > 0), lacking, run).astype(np.int16)
    at = np.where(kind < 0.15, np.minimum(start, count), place * (count + 1)).astype(np.int16)

    spares = min(len(plan), 3)  # for wishes that turn out not to be allowed
    slots = np.arange(len(plan) + spares, dtype=np.int16)[:, None]
    switch = (count + run + 1.4 * split * (len(plan) - count - run) + 0.5).astype(np.int16)
    wishes = np.where(slots >= switch, third, second)
    wishes[:, (tail > 0.8) & (not fill)] = NONE
    wishes = np.where((slots >= at) & (slots < at + run), first, wishes)
    slot = np.zeros(len(trial), np.int16)
    for action in plan:  # the kept steps close ranks around the run
        shifted = slot + run * (slot >= at)
        kept = np.flatnonzero((action != NONE) & (shifted < len(slots)))
        wishes[shifted[kept], kept] = action[kept]
        slot += action != NONE
    return wishes.T


def _draws(keys: Array, count: int) -> Array:
    """(count, keys) numbers in [0, 1). Sixteen bits are plenty here, so a hash yields four."""
    bits = mix(keys[:, None] ^ mix(np.arange(-(-count // 4)))).view(np.uint16)[:, :count]
    return bits.T.astype(np.float32, order="C") / 2**16


def opposites(problem: Problem) -> Array:
    """(people, actions): the action that makes the reverse change to the first state, or NONE."""
    graph = problem.graph
    children = graph.moves(problem.roots, problem.budget)[0][:, :, 0]
    change = graph.states[children] - graph.states[problem.roots][:, None]
    change = np.nan_to_num(change).astype("f4")  # single precision hides rounding error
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
        # Rare outcomes need a plan too, so they are drawn more often. Back-ups use the true odds.
        child = sample_outcomes(graph, state[who], wish[who], draw, power=0.4)
        who, child = who[child != NONE], child[child != NONE]
        action, step = wish[who], taken[who]
        cells = who * plan.shape[1] + step
        plan.ravel()[cells], path.ravel()[cells], state[who] = action, child, child
        left[who] -= graph.costs[action]
        taken[who] = step + 1
    return Trials(person, luck, plan, path, state, budget - left)


def sample_outcomes(
    graph: Graph, state: Array, action: Array, draw: Array, power: float = 1
) -> Array:
    """The next states that draws in [0, 1) pick, or NONE. Without chance the draws are unused."""
    children, chances = graph.step(state, action)
    if graph.mdp.outcomes == 1:
        return children[:, 0]
    ladder = (chances**power).cumsum(axis=1)
    outcome = (ladder[:, :-1] <= draw[:, None] * ladder[:, -1:]).sum(axis=1)
    return children[np.arange(len(state)), outcome]


def main_action(plan: Array) -> Array:
    """The action that each plan takes most often."""
    width = int(plan.max(initial=0)) + 2
    slots = np.arange(len(plan))[:, None] * width + plan + 1
    uses = np.bincount(slots.ravel(), minlength=len(plan) * width).reshape(-1, width)
    return uses[:, 1:].argmax(axis=1)


def most_steps(problem: Problem) -> int:
    return max(1, int(problem.budget.max() // problem.graph.costs.min()))


def or_first_allowed(problem: Problem, state: Array, left: Array, wish: Array) -> Array:
    """Where one must act: the wish if it is possible, else the first action that is."""
    graph, chosen, todo = problem.graph, np.full(len(wish), STOP), np.arange(len(wish))
    for candidate in (wish, *range(len(graph.costs))):  # in turn, to work out few transitions
        action = np.broadcast_to(candidate, len(wish))
        able = todo[(action[todo] != NONE) & (graph.costs[action[todo]] <= left[todo])]
        able = able[graph.step(state[able], action[able])[0][:, 0] != NONE]
        chosen[able] = action[able]
        if not len(todo := todo[chosen[todo] == STOP]):
            break
    return chosen
