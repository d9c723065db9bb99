"""Beam search: greedy advice that keeps several candidates alive. It is our addition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agency._util.arrays import (
    IntegerCosts,
    NodeIds,
    PersonIds,
    StateIds,
    StepIds,
    Utilities,
    first_positions,
    rank_within,
)
from agency._util.checks import check_count
from agency._util.keys import mix
from agency.engine.exact.known import best_policy, best_stochastic_policy, states_of
from agency.engine.graph import NONE
from agency.engine.groups import GroupLimits
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, UNKNOWN, Problem, Solution
from agency.engine.tree import Tree
from agency.policies.base import Policy
from agency.policies.greedy import Greedy

_MOVES_A_GROUP = 16_000  # kept at each depth, over all the people who are advised at once


@dataclass(frozen=True)
class Beam(Policy):
    """Beam search, which keeps the few best moves at each depth.

    The plan is the best one among the states that the search has seen. If a stochastic action leads
    outside those, the advice turns greedy.

    Parameters
    ----------
    width : int, default 16
        How many moves are kept at each depth, by their expected score. The search makes up to
        (width x actions) queries at each depth.

    See Also
    --------
    MCTS : A search that can cross a dip in the score.

    Examples
    --------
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
        utility, expanded = self._search(problem, tree)
        every_node = np.arange(len(tree))
        if problem.mdp.outcomes > 1 and problem.mdp.can_stop:
            planned = best_stochastic_policy(tree, every_node)
        else:
            if not problem.mdp.can_stop:  # nobody may end where they can still act
                utility[tree.allowed(every_node).any(axis=1)] = np.nan
            planned = best_policy(tree, tree.layers(expanded), utility)
        in_beam = states_of(tree, expanded)
        greedy = Greedy().plan(problem).choose

        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            step = planned(person, state, budget_left)
            is_outside = in_beam.find(person, state, budget_left) == NONE
            is_lost = (step == UNKNOWN) | (is_outside & (step == STOP))
            step[is_lost] = greedy(person[is_lost], state[is_lost], budget_left[is_lost])
            return step

        return Solution(choose)

    def _search(self, problem: Problem, tree: Tree) -> tuple[Utilities, NodeIds]:
        """Grow the tree. Returns each node's utility, and the nodes that were ever in the beam."""
        steps = np.arange(len(problem.graph.costs))
        utility = problem.ask(problem.people, problem.start_states)
        visited = Nodes(problem, richest_only=problem.cheapest_is_enough)
        beam = tree.roots
        beams = []
        while len(beam):
            beams.append(beam)
            visited.add(*tree.situations(beam))
            old_size = len(tree)
            moves = tree.grow(beam.repeat(len(steps)), np.tile(steps, len(beam)))
            new = np.arange(old_size, len(tree))
            utility = np.append(utility, problem.ask(tree.person[new], tree.state[new]))
            beam = self._next_beam(tree, visited, moves, tree.expected(utility, moves))
        return utility, np.concatenate(beams)

    def _next_beam(
        self, tree: Tree, visited: Nodes, moves: Transitions, expected: Utilities
    ) -> NodeIds:
        """The children of each person's best moves, among those that lead somewhere new."""
        person, state, budget_left = tree.situations(moves.child.ravel())
        is_new = visited.budget_left[visited.find(person, state, budget_left)] < budget_left
        is_new = is_new.reshape(moves.child.shape)

        owner = tree.person[moves.parent]
        budget_after = tree.budget_left[moves.child[:, 0]]
        ranked = np.lexsort((-budget_after, -expected, owner))  # the best first, then the cheapest
        ranked = ranked[is_new[ranked].any(axis=1)]
        # Of the moves that lead to the same nodes, only the best is kept.
        ranked = ranked[first_positions(mix(*moves.child[ranked].T))]
        kept = ranked[rank_within(owner[ranked]) < self.width]
        return pd.unique(moves.child[kept][is_new[kept]])
