"""The best policy among the states that MCTS or beam search has scored. It makes no new query."""

import numpy as np

from agency._util.arrays import NodeIds, StepIds, Utilities
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.solve import solve, terminal_values
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import Choose, either
from agency.engine.tree import Tree

_MOST_NODES = 600_000  # for one person. Uneven costs can give a few states countless budgets.


def best_policy(nodes: Nodes, layers: list[Transitions], utility: Utilities) -> Choose:
    """The best policy over these transitions.

    `utility` is what ending at each node is worth, or NaN if that is not possible or not known.
    """
    best_step, _ = solve(nodes, layers, terminal_values(nodes, utility))
    return nodes.looked_up(best_step)


def best_stochastic_policy(tree: Tree, explored: NodeIds) -> Choose:
    """The best policy in a search's tree, where actions can fail.

    `explored` has the nodes that lead to a scored terminal state. A failed step leaves a person in
    a known state, but with a budget that the search may never have had there. So where people may
    stop, the known states are first searched again, with every budget.
    """

    def best_in_tree() -> Choose:
        return _best_with_known_scores(tree, tree.layers(np.arange(len(tree))))

    if not tree.problem.mdp.can_stop:
        return best_in_tree()
    search = _SearchWithin(states_of(tree, explored))
    search.run()
    best_in_states = _best_with_known_scores(search.nodes, search.layers)
    if search.fits.all():
        return best_in_states
    return either(search.fits, best_in_states, best_in_tree())


def states_of(tree: Tree, node: NodeIds) -> Nodes:
    """The states of these nodes, as a set in which `find` ignores the budget."""
    states = Nodes(tree.problem, richest_only=True)
    states.add(*tree.situations(node))
    return states


class _SearchWithin(ExhaustiveSearch):
    """Takes only the steps that start in a known state and, if they succeed, lead to another."""

    def __init__(self, known_states: Nodes) -> None:
        super().__init__(known_states.problem, ProofLimits())
        self._known_states = known_states
        self._most_nodes = _MOST_NODES

    def _steps(self, node: NodeIds) -> tuple[NodeIds, StepIds]:
        is_known = self._known_states.find(*self.nodes.situations(node)) != NONE
        node, step = super()._steps(node[is_known])
        person, state, budget_left = self.nodes.situations(node)
        on_success = self.graph.step(state, step)[:, 0]
        leads_to_known = self._known_states.find(person, on_success, budget_left) != NONE
        is_kept = (on_success != NONE) & leads_to_known
        return node[is_kept], step[is_kept]


def _best_with_known_scores(nodes: Nodes, layers: list[Transitions]) -> Choose:
    """As `best_policy`. A leaf with no score counts as the worst that its person has seen."""
    problem = nodes.problem
    person, state, budget_left = nodes.situations(np.arange(len(nodes)))
    no_new_queries = np.zeros(len(problem.people))
    utility = problem.ask(person, state, no_new_queries)
    if not problem.mdp.can_stop:  # nobody may end where they can still act
        utility[problem.graph.allowed(state, budget_left).any(axis=1)] = np.nan
    worst = problem.ask(problem.people, problem.start_states, no_new_queries)
    np.fmin.at(worst, person, utility)
    is_unknown_leaf = np.isnan(utility)
    for layer in layers:
        is_unknown_leaf[layer.parent] = False
    return best_policy(nodes, layers, np.where(is_unknown_leaf, worst[person], utility))
