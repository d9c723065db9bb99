"""How a tree search begins: with what simpler advice would do, so that it has that to beat.

A *what-if curve* gives the score after one action is taken once, twice and so on. `Curves` advises
from those, and the search opens with the same information.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise, product, zip_longest
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Counts, Mask, NodeIds, PersonIds, StepIds, Utilities, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP
from agency.engine.what_if import what_if
from agency.policies.allocations import Allocations, best_allocations
from agency.policies.curves import next_step
from agency.policies.mcts.tree import SearchTree

Plan = list[int]  # the steps' numbers

_RUNNERS_UP = 30  # allocations that are tried beside the best, in case the gains do not add up
_STEPS_A_QUERY = 4  # bounds the opening, where hidden state or chance lets many steps share a query


class _Unlock(NamedTuple):
    """For this person, taking the action `key` so many times makes `action` allowed."""

    person: int
    key: int
    times: int
    action: int


def first_plans(tree: SearchTree, query_limit: Counts) -> tuple[PersonIds, StepIds, Mask]:
    """The plans to try first, in the order in which they get a person's queries.

    1. The plan that the curves rate best, if their gains add up.
    2. Plans with an action that is forbidden at the start, and so has no curve. It is taken just
       after another action unlocks it. Then comes the best plan, or more of the same action, or the
       way to the peak of one curve.
    3. The plans that the curves rate next best, and the way to the peak of each curve.
    4. Each split of the budget between two actions, since those may pay only together.

    Returns each plan's person, the plans as (steps, plans), and whether each plan's person can
    unlock some action.
    """
    budget = tree.problem.budget
    curves = _curves(tree, tree.roots, query_limit)
    allocations = best_allocations(tree.problem, curves, tree.problem.full_budgets(), _RUNNERS_UP)
    rated: list[list[Plan]] = [[] for _ in curves]  # for each person, the best first
    for person, plan in zip(allocations.person, _as_plans(curves, allocations), strict=True):
        rated[person].append(plan)
    to_peaks = [
        [[action] * repeats for action, repeats in enumerate(peaks) if repeats]
        for peaks in curves.argmax(axis=2).tolist()
    ]

    plans = [(person, rated[person][0]) for person in range(len(curves))]
    can_unlock = np.zeros(len(curves), bool)
    for person, key, times, action in _unlocks(tree):
        can_unlock[person] = True
        start = [key] * times + [action]
        more_of_it = [action] * (budget // tree.graph.costs[action])
        plans += [
            (person, start + rest) for rest in (rated[person][0], more_of_it, *to_peaks[person])
        ]
    for person in range(len(curves)):
        plans += [(person, plan) for plan in rated[person][1:] + to_peaks[person]]
    plans += product(range(len(curves)), _splits(tree))

    plans.sort(key=lambda entry: entry[0])  # by person, and otherwise in the same order
    owners = np.array([person for person, _ in plans])
    padded = zip_longest(*(plan for _, plan in plans), fillvalue=STOP)
    steps = np.array(list(padded), int).reshape(-1, len(plans))
    return owners, steps, can_unlock[owners]


def _as_plans(curves: Utilities, allocations: Allocations) -> list[Plan]:
    """Each allocation as a plan, in which the action with the largest gain comes first."""
    counts = allocations.counts
    utilities = curves[allocations.person[:, None], np.arange(counts.shape[1]), counts]
    order = np.argsort(-utilities, axis=1, kind="stable")
    ordered_counts = np.take_along_axis(counts, order, axis=1)
    all_steps = order.ravel().repeat(ordered_counts.ravel()).tolist()
    stops = counts.sum(axis=1).cumsum().tolist()
    return [all_steps[start:stop] for start, stop in pairwise([0, *stops])]


def _splits(tree: SearchTree) -> Iterator[Plan]:
    """Each split of the budget between two actions, if all of them fit in the opening."""
    budget = tree.problem.budget
    costs = tree.graph.costs
    most_repeats = budget // costs
    # Together the splits take fewer steps than the square of this sum.
    if most_repeats.sum() > np.sqrt(_STEPS_A_QUERY * tree.allowance):
        return
    for first, second in combinations(range(tree.action_count), 2):
        for repeats in range(1, most_repeats[first]):
            rest = (budget - repeats * costs[first]) // costs[second]
            yield [first] * repeats + [second] * rest


def _unlocks(tree: SearchTree) -> Iterator[_Unlock]:
    """Repeat each allowed action, and see which forbidden actions it makes allowed.

    An action that only undoes the key's last step is left out.
    """
    graph = tree.graph
    is_locked = ~tree.allowed(tree.roots)  # (people, actions)
    person, key = np.nonzero(~is_locked & is_locked.any(axis=1, keepdims=True))
    # From here on, each array has a row for each (person, key) that is still being repeated.
    state = tree.problem.start_states[person]
    is_locked = is_locked[person]
    times = 0
    while len(person):
        times += 1
        state_before = state
        state = graph.step(state, key)[:, 0]
        allowed = graph.allowed(state, tree.problem.budget - times * graph.costs[key])

        row, action = np.nonzero(allowed & is_locked)
        only_undoes = graph.step(state[row], action)[:, 0] == state_before[row]
        found = np.column_stack([person[row], key[row], np.full(len(row), times), action])
        yield from map(_Unlock._make, found[~only_undoes].tolist())

        is_locked &= ~allowed
        going = allowed[np.arange(len(key)), key] & is_locked.any(axis=1)
        person = person[going]
        key = key[going]
        state = state[going]
        is_locked = is_locked[going]


def follow_curves(tree: SearchTree, query_limit: Counts) -> None:
    """Add the advice of `Curves` to the tree, with every outcome of chance, while queries last."""
    problem = tree.problem
    node = tree.roots
    visited = [node]
    nodes_added = np.zeros(len(query_limit))  # by person
    while True:
        nodes_added += np.bincount(tree.person[node], minlength=len(query_limit))
        has_queries = problem.queries.counts < query_limit
        may_go_on = has_queries & (nodes_added < _STEPS_A_QUERY * query_limit)
        node = node[may_go_on[tree.person[node]] & (tree.useful_steps_left(node) > 0)]
        if not len(node):
            break
        action = next_step(problem, tree.situations(node), _curves(tree, node, query_limit))
        moves = action != STOP
        children = tree.grow(node[moves], action[moves]).child
        node = distinct(children[children != NONE])
        visited.append(node)
    tree.learn(distinct(np.concatenate(visited)), query_limit)


def _curves(tree: SearchTree, node: NodeIds, query_limit: Counts) -> Utilities:
    """The what-if curves from these nodes, as (nodes, actions, repeats)."""
    if tree.problem.mdp.can_stop:
        most_repeats = max(1, int(_STEPS_A_QUERY * tree.allowance // tree.action_count))
    else:  # there long curves advise worse than those of one step, which give greedy advice
        most_repeats = 1
    situations = tree.situations(node)
    return what_if(tree.problem, situations, most_repeats=most_repeats, query_limit=query_limit)
