"""The optimum without nodes, where every action is deterministic and costs one step.

People may stop, so the best utility within k steps is simply

    best[k][s] = max( D(s),  max over allowed a of  best[k - 1][T(s, a)] )

That is one table for each k, and together they serve every person and every budget.

In an MDP made by `from_table`, a state's first column is the *profile*: it stands for all the
columns that no action changes. The rest of the state is its *shape*. If T ignores the profile, each
table has a row for each shape and a column for each profile, and a transition is worked out once
for all profiles. Otherwise a shape is a whole state, and each table has one column.
"""

import numpy as np

from agency._util.arrays import (
    Array,
    IntegerCosts,
    PersonIds,
    Positions,
    StateIds,
    States,
    StepIds,
    Utilities,
    distinct,
    in_batches,
)
from agency.engine.graph import NONE
from agency.engine.problem import STOP, Choose, Problem, beats
from agency.models.black_box import rows_at_once

_MOST_STEPS = 32  # it keeps a table for each number of steps, so a long budget is left to nodes
_AT_ONCE = 16_000  # moves or cells, so that they stay in the processor's cache
_CELL_BYTES = 26  # over all the tables. Most shapes are near the edge, and so are in only a few.


def suits_table(problem: Problem) -> bool:
    costs = problem.graph.costs
    has_equal_steps = problem.cheapest_is_enough and (costs == costs[0]).all()
    is_short = problem.budget // costs[0] <= _MOST_STEPS
    return has_equal_steps and is_short and problem.reach is None


class StepsTable:
    """Finds every state within a problem's budget, scores it, and fills in the tables."""

    def __init__(self, problem: Problem) -> None:
        self.roots = problem.start_states
        self.budget = problem.budget
        self._step_cost = problem.graph.costs[0]
        self._shapes = problem.graph.empty_copy()
        starts = problem.graph.states[problem.start_states]
        self._profiles = np.unique(starts[:, 0]) if _is_worth_sharing(problem, starts) else None

        start_shape, start_profile = self._cells(starts)
        profiles = start_profile.max() + 1
        self._find_shapes(problem, profiles)
        distance = self._distances_from(start_shape, start_profile, profiles)
        self._best = [self._score(problem, distance)]  # best[0] is D
        # Table k needs only the shapes that are at least k steps short of the edge of the search.
        for shape_count in reversed(self._shapes_within[:-1]):
            self._best.append(self._next_table(shape_count))

    def _cells(self, states: States) -> tuple[StateIds, Positions]:
        """Each state's row and column in the tables: its shape, and its profile."""
        if self._profiles is None:
            return self._shapes.add(states), np.zeros(len(states), int)
        shapes = np.column_stack([np.zeros(len(states)), states[:, 1:]])
        return self._shapes.add(shapes), self._profiles.searchsorted(states[:, 0])

    def _find_shapes(self, problem: Problem, profiles: int) -> None:
        """A breadth-first search, which sets two attributes.

        Shapes are numbered as they are met, so the first `_shapes_within[k]` are within k steps.
        `_successors` is T as (actions, shapes), with NONE where an action is not allowed.
        """
        shapes = self._shapes
        self._shapes_within = [len(shapes)]
        successors = [np.zeros((len(shapes.costs), 0), np.int32)]
        expanded = 0
        for _ in range(problem.budget // self._step_cost):
            layer = np.arange(expanded, len(shapes))
            expanded = len(shapes)
            successors += map(self._next_shapes, in_batches(layer, _AT_ONCE))
            self._shapes_within.append(len(shapes))
            used_bytes = len(shapes) * (shapes.state_bytes + profiles * _CELL_BYTES)
            problem.graph.hold(used_bytes, used_bytes)
        self._successors = np.hstack(successors)

    def _next_shapes(self, layer: StateIds) -> StateIds:
        """(actions, layer): where each action leads, or NONE."""
        every_action = np.arange(len(self._shapes.costs))
        children = np.empty((len(every_action), len(layer)), np.int32)
        for actions in in_batches(every_action, max(1, _AT_ONCE // max(1, len(layer)))):
            steps = actions.repeat(len(layer))
            is_known_allowed = np.zeros(len(steps), bool)
            found, _ = self._shapes.explore(np.tile(layer, len(actions)), steps, is_known_allowed)
            children[actions] = found.reshape(len(actions), len(layer))
        return children

    def _distances_from(self, shape: StateIds, profile: Positions, profiles: int) -> Array:
        """(shapes, profiles): the fewest steps from any of these starts, or else one too many."""
        too_many = len(self._shapes_within)
        if profiles == 1:
            layer_sizes = np.diff(self._shapes_within, prepend=0)
            return np.arange(too_many, dtype=np.int8).repeat(layer_sizes)[:, None]
        distance = np.full((len(self._shapes) + 1, profiles), too_many, np.int8)  # a row for NONE
        distance[shape, profile] = 0
        for steps, shape_count in enumerate(self._shapes_within[:-1]):
            shape, profile = np.nonzero(distance[:shape_count] == steps)
            is_reached = np.zeros(distance.shape, bool)
            for successor in self._successors:
                is_reached.reshape(-1)[successor.take(shape) * profiles + profile] = True
            distance[is_reached & (distance > steps)] = steps + 1
        return distance[:-1]

    def _score(self, problem: Problem, distance: Array) -> Utilities:
        """(shapes, profiles): the utility of each cell that someone can reach."""
        shape, profile = np.nonzero(distance < len(self._shapes_within))
        self._scored_distances = distance[shape, profile]
        self._scored_keys = np.zeros(len(shape), np.uint64)
        utility = np.zeros(distance.shape)
        size = rows_at_once(problem.graph.box)
        for start in range(0, len(shape), size):
            part = slice(start, start + size)
            states = self._shapes.states.take(shape[part], axis=0)
            if self._profiles is not None:
                states[:, 0] = self._profiles[profile[part]]
            scores, self._scored_keys[part] = problem.queries.shared(problem.mdp.observe(states))
            utility[shape[part], profile[part]] = problem.sign * scores
        return utility

    def _next_table(self, shape_count: int) -> Utilities:
        """best[k] from best[k - 1], for the first so many shapes."""
        best = self._best[0][:shape_count].copy()
        # NONE is -1, so a step that is not allowed finds this last row.
        previous = np.vstack([self._best[-1], np.full(best.shape[1], -np.inf)])
        size = max(1, _AT_ONCE // best.shape[1])
        for start in range(0, shape_count, size):
            block = best[start : start + size]
            for successor in self._successors[:, start : start + len(block)]:
                np.maximum(block, previous.take(successor, axis=0), out=block)
        return best

    def queries(self, budget: int) -> int:
        """How many different rows these people can reach with this budget."""
        is_within = self._scored_distances <= budget // self._step_cost
        return len(distinct(self._scored_keys[is_within]))

    def policy(self, problem: Problem) -> Choose:
        """The best score, by the fewest steps, with the largest gain first."""

        def choose(_: PersonIds, state: StateIds, budget_left: IntegerCosts) -> StepIds:
            shape, profile = self._cells(problem.graph.states[state])
            steps_left = budget_left[0] // self._step_cost  # everyone has taken as many steps
            best_within = np.array([best[shape, profile] for best in self._best[: steps_left + 1]])
            optimum = best_within[-1]
            steps_needed = (~problem.outscores(optimum, best_within)).argmax(axis=0)

            action = np.full(len(state), STOP)
            for steps in np.unique(steps_needed[steps_needed > 0]):
                who = np.flatnonzero(steps_needed == steps)
                successors = self._successors[:, shape[who]].T  # (people, actions)
                cells = (successors.clip(0), profile[who, None])
                falls_short = problem.outscores(optimum[who, None], self._best[steps - 1][cells])
                is_optimal = (successors != NONE) & ~falls_short
                next_utility = np.where(is_optimal, self._best[0][cells], np.nan)
                largest = np.nanmax(next_utility, axis=1, keepdims=True)
                action[who] = (is_optimal & ~beats(largest, next_utility)).argmax(axis=1)
            return action

        return choose


def _is_worth_sharing(problem: Problem, starts: States) -> bool:
    """Whether the actions are known to ignore the profile, and two people share a shape."""
    layout = problem.mdp.layout_of("transition", "allowed", "end")
    if layout is None or not layout.treats_all_alike:
        return False
    return len(np.unique(starts[:, 1:], axis=0)) < len(starts)
