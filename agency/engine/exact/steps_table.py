"""The optimum without a tree, where every action surely works and costs one step.

People may stop, so the best score within k steps is simply

    best[k][s] = max( D(s),  max over allowed a of  best[k - 1][T(s, a)] )

That is a table for each k, and together they serve every person and every budget.

Often T ignores a state's first column, which only says whose the state is. Then a table has a
row for each *shape*, which is the rest of a state, and a column for each *kind* of person. So a
transition is worked out once for all of them. Otherwise shapes are whole states, of a single kind.
"""

import numpy as np

from agency._util.arrays import Array, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP, Choose, Problem, beats
from agency.models.black_box import rows_at_once

_MOST_STEPS = 32  # it keeps a table for each number of steps, so a long budget is left to a tree
_AT_ONCE = 16_000  # moves or cells, so that they stay in the processor's cache
_CELL_BYTES = 26  # over all the tables; most shapes are near the edge, and so are in only a few


def suits_table(problem: Problem) -> bool:
    costs = problem.graph.costs
    sure_steps = problem.cheapest_is_enough and (costs == costs[0]).all()
    return sure_steps and problem.reach is None and problem.budget // costs[0] <= _MOST_STEPS


class StepsTable:
    """Walks everything within a problem's budget, scores it, and fills in the table."""

    def __init__(self, problem: Problem) -> None:
        self.roots, self.budget = problem.roots, problem.budget
        self._shapes, self._cost = problem.graph.empty_copy(), problem.graph.costs[0]
        starts = problem.graph.states[problem.roots]
        self._kinds = np.unique(starts[:, 0]) if _is_worth_sharing(problem, starts) else None
        distance = self._walk(problem, *self._cells(starts))
        self._best = [self._score(problem, distance)]
        # Table k needs only the shapes that are k or more steps short of the edge of the walk.
        for inner in reversed(self._within[:-1]):
            best = self._best[0][:inner].copy()
            # NONE is -1, so a step that is not allowed finds this last row.
            later = np.vstack([self._best[-1], np.full(best.shape[1], -np.inf)])
            at_once = max(1, _AT_ONCE // best.shape[1])
            for start in range(0, inner, at_once):
                block = best[start : start + at_once]
                for after in self._successors[:, start : start + len(block)]:
                    np.maximum(block, later.take(after, axis=0), out=block)
            self._best.append(best)

    def _cells(self, states: Array) -> tuple[Array, Array]:
        """Each state's shape and kind."""
        if self._kinds is None:
            return self._shapes.add(states), np.zeros(len(states), int)
        shapes = np.column_stack([np.zeros(len(states)), states[:, 1:]])
        return self._shapes.add(shapes), self._kinds.searchsorted(states[:, 0])

    def _walk(self, problem: Problem, shape: Array, kind: Array) -> Array:
        """Breadth first. Gives the fewest steps from any start to each cell, or else too many.

        Shapes are numbered as they are met, so the first `_within[k]` are those within k steps.
        """
        shapes = self._shapes
        kinds = kind.max() + 1
        steps = problem.budget // self._cost
        self._within = [len(shapes)]
        layers = [np.zeros((len(shapes.costs), 0), np.int32)]
        for start in range(steps):
            layer = np.arange(self._within[start - 1] if start else 0, len(shapes))
            layers += map(self._next_shapes, np.split(layer, range(_AT_ONCE, len(layer), _AT_ONCE)))
            self._within.append(len(shapes))
            held = len(shapes) * (shapes.state_bytes + kinds * _CELL_BYTES)
            problem.graph.hold(held, held)
        self._successors = np.hstack(layers)  # (actions, shapes)
        if kinds == 1:
            sizes = np.diff(self._within, prepend=0)
            return np.arange(steps + 1, dtype=np.int8).repeat(sizes)[:, None]

        distance = np.full((len(shapes) + 1, kinds), steps + 1, np.int8)  # the last row is for NONE
        distance[shape, kind] = 0
        for step, inner in enumerate(self._within[:-1]):
            shape, kind = np.nonzero(distance[:inner] == step)
            is_reached = np.zeros(distance.shape, bool)
            for after in self._successors:
                is_reached.reshape(-1)[after.take(shape) * kinds + kind] = True
            distance[is_reached & (distance > step)] = step + 1
        return distance[:-1]

    def _next_shapes(self, layer: Array) -> Array:
        """(actions, layer): where each action leads, or NONE."""
        children = np.empty((len(self._shapes.costs), len(layer)), np.int32)
        at_once = max(1, _AT_ONCE // max(1, len(layer)))
        for start in range(0, len(children), at_once):
            actions = np.arange(start, min(start + at_once, len(children)))
            steps = actions.repeat(len(layer))
            unchecked = np.zeros(len(steps), bool)
            found, _ = self._shapes.explore(np.tile(layer, len(actions)), steps, unchecked)
            children[actions] = found.reshape(len(actions), len(layer))
        return children

    def _score(self, problem: Problem, distance: Array) -> Array:
        """The utility of each cell that someone can reach."""
        shape, kind = np.nonzero(distance < len(self._within))
        utility, self._distances = np.zeros(distance.shape), distance[shape, kind]
        self._keys, size = np.zeros(len(shape), np.uint64), rows_at_once(problem.graph.box)
        for part in (slice(start, start + size) for start in range(0, len(shape), size)):
            states = self._shapes.states.take(shape[part], axis=0)
            if self._kinds is not None:
                states[:, 0] = self._kinds[kind[part]]
            scores, self._keys[part] = problem.queries.shared(problem.mdp.observe(states))
            utility[shape[part], kind[part]] = problem.sign * scores
        return utility

    def rows(self, budget: int) -> int:
        """How many different rows these people can reach with this budget."""
        return len(distinct(self._keys[self._distances <= budget // self._cost]))

    def policy(self, problem: Problem) -> Choose:
        """The best score, by the fewest steps, with the largest gain first."""

        def choose(_: Array, state: Array, budget_left: Array) -> Array:
            shape, kind = self._cells(problem.graph.states[state])
            steps = budget_left[0] // self._cost  # people go in step, so all have as much left
            outlook = np.array([best[shape, kind] for best in self._best[: steps + 1]])
            # The fewest steps that still lead to the best score.
            needed = (~problem.outscores(outlook[-1], outlook)).argmax(axis=0)
            action = np.full(len(state), STOP)
            for count in np.unique(needed[needed > 0]):
                who = np.flatnonzero(needed == count)
                after, column = self._successors[:, shape[who]].T, kind[who, None]
                offers = self._best[count - 1][after.clip(0), column]
                on_course = (after != NONE) & ~problem.outscores(outlook[-1, who, None], offers)
                gains = np.where(on_course, self._best[0][after.clip(0), column], np.nan)
                largest = ~beats(np.nanmax(gains, axis=1, keepdims=True), gains)
                action[who] = (on_course & largest).argmax(axis=1)
            return action

        return choose


def _is_worth_sharing(problem: Problem, starts: Array) -> bool:
    """Whether the actions are known to ignore the first column, and two people share a shape."""
    layout = problem.mdp.layout_of("transition", "allowed", "end")
    if layout is None or not layout.treats_all_alike:
        return False
    return len(np.unique(starts[:, 1:], axis=0)) < len(starts)
