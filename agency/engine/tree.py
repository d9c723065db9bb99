"""Nodes that remember each step of the ladder that has been tried from them, as a search needs."""

import numpy as np

from agency._util.arrays import Array, grown
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Problem


class Tree(Nodes):
    """Trajectories that lead to the same node join there, so strictly it is an acyclic graph.

    `children[node, step]` holds a node for each outcome, and NONE until the step is grown.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.children = np.full((1, len(self.graph.costs), problem.mdp.outcomes), NONE, np.int32)
        self.node_bytes += self.children[0].nbytes
        self.roots = self.add_roots()

    def add(self, person: Array, state: Array, budget_left: Array) -> Array:
        node = super().add(person, state, budget_left)
        self.children = grown(self.children, len(self.budget_left), NONE)
        return node

    def grow(self, node: Array, step: Array) -> Transitions:
        new = super().grow(node, step)
        moves = new.parent.astype(np.int64) * len(self.graph.costs) + new.step
        for outcome, child in enumerate(new.child.T):
            self.children.reshape(-1)[moves * self.children.shape[2] + outcome] = child
        return new

    def tried(self, node: Array, step: Array) -> Transitions:
        slots = self.children.reshape(-1, self.children.shape[2])  # quicker than two indices
        return Transitions(node, step, slots.take(node * len(self.graph.costs) + step, axis=0))

    def layers(self, node: Array) -> list[Transitions]:
        """All that was grown from these nodes, the richest first. Children are in later layers."""
        spent = self.problem.budget - self.budget_left[node]
        depth = (spent // self.graph.costs.min()).astype(np.int16)
        node = node[np.argsort(depth, kind="stable")]
        is_grown = self.children[: len(self), :, 0] != NONE
        row, step = np.divmod(is_grown.take(node, axis=0).ravel().nonzero()[0], is_grown.shape[1])
        ends = np.split(np.arange(len(row)), row.searchsorted(np.bincount(depth).cumsum()))
        return [self.tried(node[row[own]], step[own]) for own in ends if len(own)]
