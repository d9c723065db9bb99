"""What a Monte Carlo tree search knows so far: values for its nodes, and how to draw from them."""

import numpy as np

from agency._util.arrays import (
    Array,
    Counts,
    Draws,
    IntegerCosts,
    Mask,
    NodeIds,
    PersonIds,
    Positions,
    StateIds,
    StepIds,
    Utilities,
    first_of_each,
    first_positions,
    grown,
    row_max,
)
from agency.engine.exact.known import best_policy, best_stochastic_policy
from agency.engine.graph import NONE, draw_outcomes
from agency.engine.problem import STOP, UNKNOWN, Choose, Problem
from agency.engine.tree import Tree

_COST_PENALTY = 1e-9  # the fraction of a gain lost by spending the whole budget; it breaks ties
_APPROVAL_BONUS = 3  # see `_reward`
_RESOLUTION = 2**32  # a softmax is rounded to integers, so that a batch does not change a draw


class SearchTree(Tree):
    """A tree whose nodes have values. NaN stands for a value that is not known.

    Attributes
    ----------
    utility : (nodes,)
        The model's score of the node's state, negated if lower is better.
    q : (nodes, actions + 1)
        The best reward that is known after each action, in expectation over chance. STOP is -1, so
        `q[node, STOP]` is the last column, which holds the reward for ending at the node.
    value : (nodes,)
        The largest entry in the node's row of `q`.
    """

    def __init__(self, problem: Problem, queries: int) -> None:
        super().__init__(problem)
        self.allowance = queries  # the queries that one person's search may make
        self.action_count = len(self.graph.costs)
        self.utility = np.zeros(0)
        self.value = np.zeros(0)
        self.q = np.zeros((0, self.action_count + 1))
        self.node_bytes += self.q.itemsize * self.q.shape[1]
        # Once a person has recourse, their simulations must leave more budget than that plan does.
        self._must_keep = np.zeros(len(problem.people), np.int64)
        self._utility_at_start = problem.ask(problem.people, problem.start_states)
        self._make_room()
        if problem.mdp.can_stop:
            self.score(self.roots[None], problem.queries.counts)
            self.update_values(self.roots)

    def _make_room(self) -> None:
        self.utility = grown(self.utility, len(self.budget_left), np.nan)
        self.value = grown(self.value, len(self.budget_left), np.nan)
        self.q = grown(self.q, len(self.budget_left), np.nan)

    def has_value(self, node: NodeIds) -> Mask:
        return ~np.isnan(self.value[node])

    def useful_steps_left(self, node: NodeIds) -> Counts:
        """How often the cheapest action can still be bought at each node.

        Once a person has recourse, this counts only the steps that keep a plan cheaper than that.
        """
        spare = self.budget_left.take(node) - self._must_keep.take(self.person.take(node))
        return np.maximum(spare, 0) // self.graph.costs.min()

    # Selecting and rolling out

    def draw_action(self, node: NodeIds, temperature: Array, draws: Draws) -> StepIds:
        """An action or STOP at each node, by a softmax of the known entries of `q`."""
        row, first = first_of_each(node)  # many simulations are at the same node
        distinct_nodes = node[first]
        best_so_far = np.abs(self.value[self.roots[self.person[distinct_nodes]]])
        q = self.q.take(distinct_nodes, axis=0)
        action = _softmax_draw(q, temperature[first] * best_so_far, row, draws)
        return np.where(action == self.action_count, STOP, action)

    def draw_child(self, node: NodeIds, action: StepIds, draws: Draws) -> NodeIds:
        """Where chance sends each move."""
        children = self.tried(node, action).child
        if self.problem.mdp.outcomes == 1:
            return children[:, 0]
        return draw_outcomes(children, self.graph.chances(self.state[node], action), draws)

    def or_any_allowed(self, node: NodeIds, action: StepIds, draws: Draws) -> StepIds:
        """Each action where it is allowed, and otherwise a random one that is."""
        allowed = self.allowed(node)
        is_allowed = allowed.take(np.arange(len(node)) * self.action_count + action)
        forbidden = (~is_allowed).nonzero()[0]
        options = np.broadcast_to(np.arange(self.action_count), (len(forbidden), self.action_count))
        chosen = action.copy()
        chosen[forbidden] = draw_outcomes(
            options, allowed.take(forbidden, axis=0), draws[forbidden]
        )
        return chosen

    def try_action(self, node: NodeIds, action: StepIds) -> NodeIds:
        """Each move's children, (moves, outcomes). NONE if it is too expensive or not allowed."""
        children = self.tried(node, action).child
        untried = (children[:, 0] == NONE).nonzero()[0]
        if not len(untried):
            return children
        self.grow(node.take(untried), action.take(untried))
        return self.tried(node, action).child

    # Backing up

    def score(
        self, trajectories: NodeIds, query_limit: Counts, has_priority: Mask | bool = False
    ) -> None:
        """Score where each trajectory can end, for as long as its person is within `query_limit`.

        `trajectories` is (steps, simulations).
        """
        self._make_room()
        mdp = self.problem.mdp
        node = trajectories[-1]
        if mdp.outcomes > 1 and mdp.can_stop:
            # A failed step can leave a person anywhere on the way, and they may stop there. Whole
            # trajectories with priority are scored first, and then early steps, which are likelier.
            node = np.append(trajectories.T[has_priority], trajectories)
        node = node[np.isnan(self.utility[node])]
        node = node[first_positions(node)]
        person, state, budget_left = self.situations(node)
        utility = self.problem.ask(person, state, query_limit)
        self.utility[node] = utility
        self.q[node, STOP] = self._reward(person, utility, budget_left)
        if self.problem.wants_certain_recourse:  # from now on, only a cheaper plan is of interest
            is_approved = self.problem.is_approved(utility)
            np.maximum.at(self._must_keep, person[is_approved], budget_left[is_approved] + 1)

    def _reward(self, person: PersonIds, utility: Utilities, budget_left: IntegerCosts) -> Array:
        """The reward for ending with this utility, which is the gain since the start.

        With a threshold, an approval is instead worth two to three times the gain that it needs,
        and more if it is cheaper. So it beats every near miss, while near misses still guide the
        search.
        """
        problem = self.problem
        gain = utility - self._utility_at_start[person]
        fraction_spent = 1 - budget_left / max(1, problem.budget)
        if problem.reach is not None:
            needed = np.abs(problem.threshold - self._utility_at_start[person])
            approval = np.where(needed > 0, needed, 1) * (_APPROVAL_BONUS - fraction_spent)
            gain = np.where(problem.is_approved(utility), approval, gain)
        return gain - _COST_PENALTY * fraction_spent * np.abs(gain)

    def update_values(self, node: NodeIds) -> None:
        """V(s) = max over a of Q(s, a)."""
        self.value[node] = row_max(self.q.take(node, axis=0))

    def update_moves(self, node: NodeIds, action: StepIds) -> None:
        """Q(s, a) = the mean of V(s') over the outcomes whose value is known."""
        self.q[node, action] = self.expected(self.value, self.tried(node, action))
        self.update_values(node)

    def learn(self, node: NodeIds, query_limit: Counts) -> None:
        """Score those of these nodes at which a person can end, and back all of them up."""
        terminals = node
        if not self.problem.mdp.can_stop:
            terminals = node[~self.allowed(node).any(axis=1)]
        self.score(terminals[None], query_limit)
        self.update_values(node)
        for layer in reversed(self.layers(node)):
            self.update_moves(layer.parent, layer.step)

    # The advice

    def policy(self) -> Choose:
        """The best policy over what has been scored, which the exact solver works out.

        Where that policy is silent, a person stops. If they may not, they take the allowed action
        that had the highest value anywhere in their tree.
        """
        can_stop = self.problem.mdp.can_stop
        every_node = np.arange(len(self))
        if self.problem.mdp.outcomes > 1:
            planned = best_stochastic_policy(self, every_node[self.has_value(every_node)])
        else:
            planned = best_policy(self, self.layers(every_node), self.utility)
        best_q = np.full((len(self.roots), self.action_count), np.finfo(float).min)  # by person
        if not can_stop:
            np.fmax.at(best_q, self.person[every_node], self.q[every_node, :STOP])

        def choose(person: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            action = planned(person, state, budget_left)
            action[action == UNKNOWN] = STOP
            is_silent = action == STOP
            if not can_stop and is_silent.any():
                allowed = self.graph.allowed(state[is_silent], budget_left[is_silent])
                favourite = np.where(allowed, best_q[person[is_silent]], -np.inf).argmax(axis=1)
                action[is_silent] = np.where(allowed.any(axis=1), favourite, STOP)
            return action

        return choose


def _softmax_draw(values: Array, temperature: Array, row: Positions, draws: Draws) -> Positions:
    """Draw a column from each listed `row` of `values`, with odds of exp(value / temperature).

    NaN is never drawn. Most values are NaN, so the known ones are laid end to end, row after row.
    """
    is_known = ~np.isnan(values)
    is_known[:, 0] |= ~is_known.any(axis=1)  # a row with no value gives its first column
    cells = is_known.ravel().nonzero()[0]
    row_of_cell, column_of_cell = np.divmod(cells, values.shape[1])
    row_starts = row_of_cell.searchsorted(np.arange(len(values)))

    known = values.take(cells)
    below_best = np.maximum.reduceat(known, row_starts).take(row_of_cell) - known
    with np.errstate(all="ignore"):
        odds = np.exp(-below_best / temperature.take(row_of_cell))
    odds = np.fmax(odds, ~(below_best > 0))  # the best has odds of 1, even at a temperature of 0
    weights = (odds * _RESOLUTION).astype(np.int64)

    row_totals = np.add.reduceat(weights, row_starts)
    weight_before_row = row_totals.cumsum() - row_totals
    drawn = weight_before_row.take(row) + (draws * row_totals.take(row)).astype(np.int64)
    # A binary search within each row, which is several times quicker than `searchsorted` over all.
    running_total = weights.cumsum()
    found = row_starts.take(row)
    for bit in reversed(range((values.shape[1] - 1).bit_length())):
        found += (running_total.take(found + 2**bit - 1, mode="clip") <= drawn) << bit
    return column_of_cell.take(found)
