"""How a tree search begins: with what simpler advice would do, so that it has that to beat."""

import numpy as np

from agency._util.keys import Array, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP
from agency.engine.what_if import what_if
from agency.policies.curves import best_allocations, next_step
from agency.policies.mcts.tree import SearchTree

_ALLOCATIONS = 30  # that are tried beside the best, in case the curves do not quite add up
_STEPS_A_QUERY = 4  # bounds the opening, where hidden state or chance makes many steps free


def first_plans(tree: SearchTree, limit: Array) -> tuple[Array, Array]:
    """From one look at the curves: the plans that promise most, and the way to the top of each.

    Gives the person of each plan, and the plans as (steps, trials).
    """
    person, _, budget_left = tree.situations(tree.roots)
    plans, looks = [], _curves(tree, tree.roots, limit)
    for who, curves, budget in zip(person, looks, budget_left, strict=True):
        tops = curves.argmax(axis=1)
        for counts in best_allocations(tree.problem, curves, budget, more=_ALLOCATIONS):
            order = np.argsort(-curves[np.arange(tree.actions), counts], kind="stable")
            plans.append((who, order.repeat(counts[order])))
        plans += [(who, np.full(tops[action], action)) for action in np.flatnonzero(tops)]
    steps = np.full((max(len(plan) for _, plan in plans), len(plans)), STOP)
    for trial, (_, plan) in enumerate(plans):
        steps[: len(plan), trial] = plan
    return np.array([who for who, _ in plans]), steps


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
