"""What a Monte Carlo tree search knows so far: values for its nodes, and how to draw from them."""

import numpy as np

from agency._util.arrays import Array, first_of_each, grown, row_max
from agency.engine.exact.known import best_known, best_policy
from agency.engine.graph import NONE, draw_outcomes
from agency.engine.problem import STOP, UNKNOWN, Choose, Problem
from agency.engine.tree import Tree

_THRIFT = 1e-9  # the share of a gain that spending the whole budget loses; it only breaks ties
_PAST = 3  # less the share spent, a way past is worth at least twice the best near miss
_RESOLUTION = 2**32  # a softmax is rounded to whole numbers, so that a batch does not change a draw


class SearchTree(Tree):
    """Values are *gains*: a terminal state's utility, less that with which its person started.

    `q[node, action]` is the best gain known after that action. STOP is -1, so `q[node, STOP]` is
    a last column, which holds the gain from ending at the node. `value[node]` is the best of them
    all. NaN stands for not known.
    """

    def __init__(self, problem: Problem, queries: int) -> None:
        super().__init__(problem)
        self.queries = queries  # the rows that one person's search may score
        self.actions, everyone = len(self.graph.costs), len(problem.people)
        self.utility, self.value = np.zeros(0), np.zeros(0)
        self.q = np.zeros((0, self.actions + 1))
        self.node_bytes += self.q.itemsize * self.q.shape[1]
        self._reserve = np.zeros(everyone, np.int64)  # budget that trials must leave unspent
        self._start = problem.ask(problem.people, problem.roots)
        self._make_room()
        if problem.mdp.can_stop:
            self.score(self.roots[None], problem.queries.counts)
            self.update_values(self.roots)

    def _make_room(self) -> None:
        self.utility = grown(self.utility, len(self.budget_left), np.nan)
        self.value = grown(self.value, len(self.budget_left), np.nan)
        self.q = grown(self.q, len(self.budget_left), np.nan)

    def has_value(self, node: Array) -> Array:
        return ~np.isnan(self.value[node])

    def update_values(self, node: Array) -> None:
        self.value[node] = row_max(self.q.take(node, axis=0))

    def update_moves(self, node: Array, action: Array) -> None:
        self.q[node, action] = self.expected(self.value, self.tried(node, action))
        self.update_values(node)

    def learn(self, node: Array, limit: Array) -> None:
        """Score these nodes where a person can end, and back all of them up."""
        terminals = node
        if not self.problem.mdp.can_stop:
            terminals = node[~self.allowed(node).any(axis=1)]
        self.score(terminals[None], limit)
        self.update_values(node)
        for layer in reversed(self.layers(node)):
            self.update_moves(layer.parent, layer.step)

    def steps_left(self, node: Array) -> Array:
        """How often the cheapest action can still be bought, without touching the reserve."""
        spare = self.budget_left.take(node) - self._reserve.take(self.person.take(node))
        return np.maximum(spare, 0) // self.graph.costs.min()

    def score(self, nodes: Array, limit: Array, whole: Array | bool = False) -> None:
        """Score the end of each trajectory, for as long as its person is within `limit`."""
        self._make_room()
        problem, mdp = self.problem, self.problem.mdp
        # A try that fails can leave a person anywhere on the way, and they may stop there. Early
        # steps are likelier, so they get rows first, after the trials that must be seen `whole`.
        node = np.append(nodes.T[whole], nodes) if mdp.outcomes > 1 and mdp.can_stop else nodes[-1]
        node = node[np.isnan(self.utility[node])]
        node = node[first_of_each(node)[1]]
        person, state, budget_left = self.situations(node)
        self.utility[node] = utility = problem.ask(person, state, limit)
        gain, spent = utility - self._start[person], 1 - budget_left / max(1, problem.budget)
        if problem.reach is not None:
            # Getting past is worth more than any gain short of it, and the cheaper the better.
            past = problem.is_approved(utility)
            needed = np.abs(problem.threshold - self._start[person])
            gain = np.where(past, np.where(needed > 0, needed, 1) * (_PAST - spent), gain)
            if problem.cheapest_is_enough:  # from now on, only a cheaper way is of interest
                np.maximum.at(self._reserve, person[past], budget_left[past] + 1)
        self.q[node, STOP] = gain - _THRIFT * spent * np.abs(gain)

    def draw_action(self, node: Array, temperature: Array, draws: Array) -> Array:
        row, first = first_of_each(node)
        node, temperature = node[first], temperature[first]
        scale = np.abs(self.value[self.roots[self.person[node]]])
        action = _softmax_draw(self.q.take(node, axis=0), temperature * scale, row, draws)
        return np.where(action == self.actions, STOP, action)

    def draw_child(self, node: Array, action: Array, draws: Array) -> Array:
        """Where chance sends each move."""
        children = self.tried(node, action).child
        if self.problem.mdp.outcomes == 1:
            return children[:, 0]
        return draw_outcomes(children, self.graph.chances(self.state[node], action), draws)

    def or_any_allowed(self, node: Array, wish: Array, draws: Array) -> Array:
        """Each wish where it is allowed, and else one of the actions that are."""
        allowed = self.allowed(node)
        refused = (~allowed.take(np.arange(len(node)) * self.actions + wish)).nonzero()[0]
        actions = np.broadcast_to(np.arange(self.actions), (len(refused), self.actions))
        chosen = wish.copy()
        chosen[refused] = draw_outcomes(actions, allowed.take(refused, axis=0), draws[refused])
        return chosen

    def try_action(self, node: Array, action: Array) -> Array:
        """Each move's children, (moves, outcomes). NONE if it is too expensive or not allowed."""
        children = self.tried(node, action).child
        untried = (children[:, 0] == NONE).nonzero()[0]
        if not len(untried):
            return children
        self.grow(node.take(untried), action.take(untried))
        return self.tried(node, action).child

    def policy(self) -> Choose:
        """The best policy over what has been scored. Where that is silent, a person stops or,
        if they may not, takes the allowed action with the best record."""
        problem = self.problem
        node = np.arange(len(self))
        if problem.mdp.outcomes > 1:
            planned = best_known(self, node[self.has_value(node)])
        else:
            planned = best_policy(self, self.layers(node), self.utility)
        record = np.full((len(self.roots), self.actions), np.finfo(float).min)
        if not problem.mdp.can_stop:
            np.fmax.at(record, self.person[node], self.q[node, :STOP])

        def choose(person: Array, state: Array, budget_left: Array) -> Array:
            action = planned(person, state, budget_left)
            action[action == UNKNOWN] = STOP
            if not problem.mdp.can_stop and len(lost := np.flatnonzero(action == STOP)):
                allowed = self.graph.allowed(state[lost], budget_left[lost])
                favourite = np.where(allowed, record[person[lost]], -np.inf).argmax(axis=1)
                action[lost] = np.where(allowed.any(axis=1), favourite, STOP)
            return action

        return choose


def _softmax_draw(values: Array, temperature: Array, row: Array, draws: Array) -> Array:
    """For each `row` of values, a column, with odds of exp(value / temperature). NaN has none."""
    is_known = ~np.isnan(values)
    is_known[:, 0] |= ~is_known.any(axis=1)  # a row with no value gives its first column
    cells = is_known.ravel().nonzero()[0]  # most are unknown, so only these are weighed
    owner, column = np.divmod(cells, values.shape[1])
    starts = owner.searchsorted(np.arange(len(values)))
    known = values.take(cells)
    shortfall = np.maximum.reduceat(known, starts).take(owner) - known
    with np.errstate(all="ignore"):
        odds = np.fmax(np.exp(-shortfall / temperature.take(owner)), ~(shortfall > 0))
    weights = (odds * _RESOLUTION).astype(np.int64)
    totals = np.add.reduceat(weights, starts)
    drawn = (totals.cumsum() - totals).take(row) + (draws * totals.take(row)).astype(np.int64)
    # A binary search within each row, which is several times quicker than `searchsorted` over all.
    running_total = weights.cumsum()
    found = starts.take(row)
    for bit in reversed(range((values.shape[1] - 1).bit_length())):
        found += (running_total.take(found + 2**bit - 1, mode="clip") <= drawn) << bit
    return column.take(found)
