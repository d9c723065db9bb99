"""Beam search: greedy advice that keeps several candidates alive. It is our addition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agency._util.arrays import Array, first_of_each, rank_within
from agency._util.checks import check_count
from agency._util.keys import mix
from agency.engine.exact.known import best_known, best_policy, states_of
from agency.engine.graph import NONE
from agency.engine.groups import GroupLimits
from agency.engine.nodes import Nodes
from agency.engine.problem import STOP, UNKNOWN, Problem, Solution
from agency.engine.tree import Tree
from agency.policies.base import Policy
from agency.policies.greedy import Greedy

_MOVES_A_GROUP = 16_000  # kept at each depth, over all the people who are advised at once


@dataclass(frozen=True)
class Beam(Policy):
    """At each depth, keeps the `width` new moves with the best expected score (Eq. 2).

    The plan is the best one among the states seen. If chance leads outside them, it turns greedy.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Beam(width=2))["action"][0]
    'right'
    """

    width: int = 16

    def __post_init__(self) -> None:
        check_count("width", self.width)

    def group_limits(self) -> GroupLimits:
        return GroupLimits(people=max(1, _MOVES_A_GROUP // self.width))

    def plan(self, problem: Problem) -> Solution:
        tree = Tree(problem)
        utility, opened = self._search(problem, tree)
        node, greedy = np.arange(len(tree)), Greedy().plan(problem).choose
        if problem.mdp.outcomes > 1 and problem.mdp.can_stop:
            planned = best_known(tree, node)
        else:
            if not problem.mdp.can_stop:
                utility[tree.allowed(node).any(axis=1)] = np.nan
            planned = best_policy(tree, tree.layers(opened), utility)
        in_beam = states_of(tree, opened)

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            action = planned(person, state, budget_left)
            outside = in_beam.find(person, state, budget_left) == NONE
            lost = (action == UNKNOWN) | (outside & (action == STOP))
            action[lost] = greedy(person[lost], state[lost], budget_left[lost])
            return action

        return Solution(choose)

    def _search(self, problem: Problem, tree: Tree) -> tuple[Array, Array]:
        """Grow the tree. Returns each node's utility, and the nodes that were in the beam."""
        beam, opened = tree.roots, []
        utility = problem.ask(problem.people, problem.roots)
        kept = Nodes(problem, richest_only=problem.cheapest_is_enough)
        while len(beam):
            opened.append(beam)
            kept.add(*tree.situations(beam))
            known, actions = len(tree), len(problem.graph.costs)
            moves = tree.grow(beam.repeat(actions), np.tile(np.arange(actions), len(beam)))
            new = np.arange(known, len(tree))
            utility = np.append(utility, problem.ask(tree.person[new], tree.state[new]))

            (parent, _, children), gain = moves, tree.expected(utility, moves)
            person, state, budget_left = tree.situations(children.ravel())
            is_new = kept.budget_left[kept.find(person, state, budget_left)] < budget_left
            is_new = is_new.reshape(children.shape)
            move = np.lexsort((-tree.budget_left[children[:, 0]], -gain, tree.person[parent]))
            # Of the moves that lead to the same nodes, only the best is kept.
            move = move[is_new[move].any(axis=1)]
            move = move[first_of_each(mix(*children[move].T))[1]]
            move = move[rank_within(tree.person[parent[move]]) < self.width]
            beam = pd.unique(children[move][is_new[move]])
        return utility, np.concatenate(opened)
