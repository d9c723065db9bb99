"""The best policy among the rows that a search has scored. It asks nothing new."""

import numpy as np

from agency._util.arrays import Array
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.solve import solve, terminal_values
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Choose, either
from agency.engine.tree import Tree

_MOST_NODES = 600_000  # of a person's walk; uneven costs can give a few states countless budgets


def best_known(tree: Tree, explored: Array) -> Choose:
    """The best policy in a search's tree, whose `explored` nodes lead to scored terminal states.

    A failed try leaves a person in a known state, but with a budget that the search never had
    there. So where people may stop, the known states are first walked again with every budget.
    """
    problem = tree.problem

    def in_the_tree() -> Choose:
        return _solved(tree, tree.layers(np.arange(len(tree))))

    if not problem.mdp.can_stop:
        return in_the_tree()
    walk = _WalkWithin(states_of(tree, explored))
    walk.run()
    widest = _solved(walk.nodes, walk.layers)
    return widest if walk.fits.all() else either(walk.fits, widest, in_the_tree())


class _WalkWithin(ExhaustiveSearch):
    """Takes only the steps that start in one of the known states, and succeed into another.

    `known` has one node a state, so it is found there whatever budget is left.
    """

    def __init__(self, known: Nodes) -> None:
        super().__init__(known.problem, ProofLimits())
        self._known, self._most_nodes = known, _MOST_NODES

    def _steps(self, node: Array) -> tuple[Array, Array]:
        node, step = super()._steps(node[self._known.find(*self.nodes.situations(node)) != NONE])
        person, state, budget_left = self.nodes.situations(node)
        arrival = self.graph.step(state, step)[:, 0]  # success is the first outcome
        stays = (arrival != NONE) & (self._known.find(person, arrival, budget_left) != NONE)
        return node[stays], step[stays]


def states_of(tree: Tree, node: Array) -> Nodes:
    """Nodes in which to look up whether a person's state is one of these nodes'."""
    states = Nodes(tree.problem, richest_only=True)
    states.add(*tree.situations(node))
    return states


def _solved(nodes: Nodes, layers: list[Transitions]) -> Choose:
    """A leaf that was never scored counts as the worst that its person has seen."""
    problem, (person, state, budget_left) = nodes.problem, nodes.situations(np.arange(len(nodes)))
    no_new_rows = np.zeros(len(problem.people))
    utility = problem.ask(person, state, no_new_rows)
    if not problem.mdp.can_stop:
        utility[problem.graph.allowed(state, budget_left).any(axis=1)] = np.nan
    worst = problem.ask(problem.people, problem.roots, no_new_rows)
    np.fmin.at(worst, person, utility)
    is_unknown_leaf = np.isnan(utility)
    for layer in layers:
        is_unknown_leaf[layer.parent] = False
    return best_policy(nodes, layers, np.where(is_unknown_leaf, worst[person], utility))


def best_policy(nodes: Nodes, layers: list[Transitions], utility: Array) -> Choose:
    """`utility` is what ending at each node is worth, or NaN if that is not possible or known."""
    return nodes.looked_up(solve(nodes, layers, terminal_values(nodes, utility))[0])
