"""How a tree search begins: with what simpler advice would do, so that it has that to beat."""

from collections.abc import Iterator
from itertools import combinations, pairwise, product, zip_longest

import numpy as np

from agency._util.arrays import Array, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP
from agency.engine.what_if import what_if
from agency.policies.allocations import Allocations, best_allocations
from agency.policies.curves import next_step
from agency.policies.mcts.tree import SearchTree

Plan = list[int]  # steps of the ladder

_ALLOCATIONS = 30  # that are tried beside the best, in case the curves do not quite add up
_STEPS_A_QUERY = 4  # bounds the opening, where hidden state or chance makes many steps free


def first_plans(tree: SearchTree, limit: Array) -> tuple[Array, Array, Array]:
    """From one look at the curves: the plans that promise most, and the way to the top of each.

    An action that is barred at the start has no curve. So it is tried just after another unlocks
    it: as often as the budget allows, and once before the best plan and before each top.
    Two actions may pay only together, which no curve shows. So their splits come last.

    Gives the person of each plan, the plans as (steps, trials), and whether that person can unlock
    an action. The first plans get rows first.
    """
    budget = tree.problem.budget
    curves = _curves(tree, tree.roots, limit)
    budgets = np.full(len(curves), budget)
    allocations = best_allocations(tree.problem, curves, budgets, more=_ALLOCATIONS)
    plans_of: list[list[Plan]] = [[] for _ in curves]
    for who, plan in zip(allocations.person, _largest_gain_first(curves, allocations), strict=True):
        plans_of[who].append(plan)

    best: dict[int, Plan] = {}
    tops: dict[int, list[Plan]] = {}
    others: list[tuple[int, Plan]] = []
    unlocking: list[tuple[int, Plan]] = []
    for who, peaks in enumerate(curves.argmax(axis=2).tolist()):
        best[who], *rest = plans_of[who]
        tops[who] = [[action] * tries for action, tries in enumerate(peaks) if tries]
        others += [(who, plan) for plan in rest + tops[who]]
    others += product(best, _splits(tree))
    for who, key, times, action in _unlocked(tree):
        unlock = [key] * times + [action]
        again = [action] * (budget // tree.graph.costs[action])
        unlocking += [(who, unlock + then) for then in (best[who], again, *tops[who])]
    plans = sorted([*best.items(), *unlocking, *others], key=lambda plan: plan[0])
    person = np.array([who for who, _ in plans])
    steps = np.array(list(zip_longest(*(plan for _, plan in plans), fillvalue=STOP)), int)
    return person, steps.reshape(-1, len(plans)), np.isin(person, [who for who, _ in unlocking])


def _largest_gain_first(curves: Array, allocations: Allocations) -> list[Plan]:
    """Each allocation as a plan."""
    counts = allocations.counts
    utilities = curves[allocations.person[:, None], np.arange(counts.shape[1]), counts]
    order = np.argsort(-utilities, axis=1, kind="stable")
    steps = order.ravel().repeat(np.take_along_axis(counts, order, axis=1).ravel()).tolist()
    stops = counts.sum(axis=1).cumsum().tolist()
    return [steps[start:stop] for start, stop in pairwise([0, *stops])]


def _splits(tree: SearchTree) -> Iterator[Plan]:
    """Each split of the budget between two actions, if all of them fit in the opening."""
    budget, costs = tree.problem.budget, tree.graph.costs
    # They take fewer steps than the square of this sum.
    if (budget // costs).sum() <= np.sqrt(_STEPS_A_QUERY * tree.queries):
        for one, other in combinations(range(tree.actions), 2):
            for n in range(1, budget // costs[one]):
                yield [one] * n + [other] * ((budget - n * costs[one]) // costs[other])


def _unlocked(tree: SearchTree) -> Iterator[list[int]]:
    """(person, key, times, action): taking the key so many times first allows the action.

    An action that only undoes the key's last step is left out.
    """
    graph, is_barred = tree.graph, ~tree.allowed(tree.roots)
    person, key = np.nonzero(~is_barred & is_barred.any(axis=1, keepdims=True))
    state, is_barred, times = tree.problem.roots[person], is_barred[person], 0
    while len(person):
        before, state, times = state, graph.step(state, key)[:, 0], times + 1
        allowed = graph.allowed(state, tree.problem.budget - times * graph.costs[key])
        row, action = np.nonzero(allowed & is_barred)
        found = np.column_stack([person[row], key[row], np.full(len(row), times), action])
        yield from found[graph.step(state[row], action)[:, 0] != before[row]].tolist()
        is_barred &= ~allowed
        going = allowed[np.arange(len(key)), key] & is_barred.any(axis=1)
        person, key, state, is_barred = person[going], key[going], state[going], is_barred[going]


def follow_curves(tree: SearchTree, limit: Array) -> None:
    """Add every branch of the curves' advice, for as long as `limit` pays for its rows."""
    problem, node, sizes = tree.problem, tree.roots, np.zeros(len(limit))
    visited = [node]
    while True:
        sizes += np.bincount(tree.person[node], minlength=len(limit))
        going = (problem.queries.counts < limit) & (sizes < _STEPS_A_QUERY * limit)
        if not len(node := node[going[tree.person[node]] & (tree.steps_left(node) > 0)]):
            break
        action = next_step(problem, tree.situations(node), _curves(tree, node, limit))
        node, action = node[action != STOP], action[action != STOP]
        children = tree.grow(node, action).child
        visited.append(node := distinct(children[children != NONE]))
    tree.learn(distinct(np.concatenate(visited)), limit)


def _curves(tree: SearchTree, node: Array, limit: Array) -> Array:
    """Where nobody may stop, long curves advise worse than those of one try, which are greedy."""
    longest = max(1, int(_STEPS_A_QUERY * tree.queries // tree.actions))
    most_tries = longest if tree.problem.mdp.can_stop else 1
    return what_if(tree.problem, tree.situations(node), most_tries=most_tries, limit=limit)
