"""How a tree search begins: with what simpler advice would do, so that it has that to beat."""

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import STOP, Choose
from agency._engine.what_if import what_if
from agency._keys import Array, distinct
from agency.policies._search_tree import SearchTree
from agency.policies.curves import best_counts, next_step
from agency.policy import best_step

_STEPS_A_QUERY = 4  # bounds the opening, where hidden state or chance makes many steps free


def first_plans(tree: SearchTree, limit: Array) -> tuple[Array, Array]:
    """From one look at the curves: the way to the top of each, and the plan that adds them up.

    Gives the person of each plan, and the plans as (steps, trials).
    """
    person, state, left = tree.situations(tree.roots[~tree.problem.served])
    plans, looks = [], _curves(tree, person, state, left, limit)
    for who, curves, budget in zip(person, looks, left, strict=True):
        tops, counts = curves.argmax(axis=1), best_counts(tree.problem, curves, budget)
        order = np.argsort(-curves[np.arange(tree.actions), counts], kind="stable")
        plans.append((who, order.repeat(counts[order])))
        plans += [(who, np.full(tops[action], action)) for action in np.flatnonzero(tops)]
    steps = np.full((max(len(plan) for _, plan in plans), len(plans)), STOP)
    for trial, (_, plan) in enumerate(plans):
        steps[: len(plan), trial] = plan
    return np.array([who for who, _ in plans]), steps


def follow_simpler_advice(tree: SearchTree, limit: Array) -> None:
    """Add what `Greedy` and then `Curves` advise, for as long as `limit` pays for their rows."""
    problem = tree.problem

    def greedy(person: Array, state: Array, left: Array) -> Array:
        """`Greedy` itself knows no limit, so its step is read off curves that are one try long."""
        curves = what_if(problem, person, state, left, most_tries=1, limit=limit)
        merit = np.where(problem.graph.allowed(state, left), curves[:, :, -1], np.nan)
        return best_step(problem, person, left, merit, to_beat=curves[:, 0, 0])

    def by_curves(person: Array, state: Array, left: Array) -> Array:
        return next_step(problem, person, state, left, _curves(tree, person, state, left, limit))

    for choose in (greedy, by_curves):
        tree.learn(_follow(tree, choose, limit), limit)


def _curves(tree: SearchTree, person: Array, state: Array, left: Array, limit: Array) -> Array:
    longest = max(1, int(_STEPS_A_QUERY * tree.queries // tree.actions))
    return what_if(tree.problem, person, state, left, most_tries=longest, limit=limit)


def _follow(tree: SearchTree, choose: Choose, limit: Array) -> Array:
    """Grow every branch of a policy. Gives the nodes that it visits."""
    node, sizes = tree.roots[~tree.problem.served], np.zeros(len(limit))
    visited = [node]
    while True:
        sizes += np.bincount(tree.person[node], minlength=len(limit))
        going = (tree.problem.queries.counts < limit) & (sizes < _STEPS_A_QUERY * limit)
        if not len(node := node[going[tree.person[node]] & (tree.steps_left(node) > 0)]):
            return distinct(np.concatenate(visited))
        action = choose(*tree.situations(node))
        node, action = node[action != STOP], action[action != STOP]
        tree.grow(node, action)
        children = tree.outcomes(node, action)
        visited.append(node := distinct(children[children != NONE]))
