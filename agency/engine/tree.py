"""Nodes that remember each step that has been tried from them, as MCTS and beam search need."""

import numpy as np

from agency._util.arrays import (
    IntegerCosts,
    NodeIds,
    PersonIds,
    Positions,
    StateIds,
    StepIds,
    grown,
)
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Problem


class Tree(Nodes):
    """A search tree. Paths that lead to the same node join there, so strictly it is a DAG.

    Attributes
    ----------
    roots : (people,)
    children : (nodes, steps on the grid, outcomes)
        Where each step leads, or NONE until it has been tried.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.children = np.full((1, len(self.graph.costs), problem.mdp.outcomes), NONE, np.int32)
        self.node_bytes += self.children[0].nbytes
        self.roots = self.add_roots()

    def add(self, person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> NodeIds:
        node = super().add(person, state, budget_left)
        self.children = grown(self.children, len(self.budget_left), NONE)
        return node

    def grow(self, node: NodeIds, step: StepIds) -> Transitions:
        new = super().grow(node, step)
        first_cells = self._move_numbers(new.parent, new.step) * self.children.shape[2]
        for outcome, child in enumerate(new.child.T):
            self.children.reshape(-1)[first_cells + outcome] = child
        return new

    def tried(self, node: NodeIds, step: StepIds) -> Transitions:
        """The transitions that these steps are known to have."""
        by_move = self.children.reshape(-1, self.children.shape[2])
        return Transitions(node, step, by_move.take(self._move_numbers(node, step), axis=0))

    def _move_numbers(self, node: NodeIds, step: StepIds) -> Positions:
        """One index for (node, step), which is quicker to look up than two."""
        return node.astype(np.int64, copy=False) * len(self.graph.costs) + step

    def layers(self, node: NodeIds) -> list[Transitions]:
        """The transitions from these nodes, in layers by cost so far. Children come later."""
        spent = self.problem.budget - self.budget_left[node]
        depth = (spent // self.graph.costs.min()).astype(np.int16)
        node = node[np.argsort(depth, kind="stable")]
        is_tried = (self.children[: len(self), :, 0] != NONE).take(node, axis=0)
        row, step = np.divmod(is_tried.ravel().nonzero()[0], is_tried.shape[1])
        layer_ends = row.searchsorted(np.bincount(depth).cumsum())
        layers = np.split(np.arange(len(row)), layer_ends)
        return [self.tried(node[row[layer]], step[layer]) for layer in layers if len(layer)]
