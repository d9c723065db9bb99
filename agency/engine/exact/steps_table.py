"""The optimum without a tree, where every action surely works and costs one step.

People may stop, so the best score within k steps is simply

    best[k][s] = max( D(s),  max over allowed a of  best[k - 1][T(s, a)] )

That is a table for each k, and together they serve every person and every budget.

Often T ignores a state's first column, which only says whose the state is. Then a table has a
row for each *shape*, which is the rest of a state, and a column for each *kind* of person. So a
transition is worked out once for all of them. Otherwise shapes are whole states, of a single kind.
"""

import numpy as np
import pandas as pd

from agency._util.keys import Array
from agency.engine.graph import NONE
from agency.engine.problem import STOP, Choose, Problem, beats
from agency.models.black_box import rows_at_once

_MOST_STEPS = 32  # it keeps a table for each number of steps, so a long budget is left to a tree
_CELL_BYTES = 26  # over all the tables; most shapes are near the edge, and so are in only a few


def suits_table(problem: Problem) -> bool:
    costs = problem.graph.costs
    sure_steps = problem.cheapest_is_enough and (costs == costs[0]).all()
    return sure_steps and problem.reach is None and problem.budget // costs[0] <= _MOST_STEPS


class StepsTable:
    """Walks everything within a problem's budget, scores it, and fills in the table."""

    def __init__(self, problem: Problem) -> None:
        self.roots, self.budget = problem.roots, problem.budget
        self._shapes, self._cost = problem.graph.empty_twin(), problem.graph.costs[0]
        starts = problem.graph.states[problem.roots]
        self._kinds = np.unique(starts[:, 0]) if _is_worth_sharing(problem, starts) else None
        distance = self._walk(problem, *self._cells(starts))
        self._best = [self._score(problem, distance)]
        # Table k needs only the shapes that are k or more steps short of the edge of the walk.
        for inner in reversed(self._within[:-1]):
            best = self._best[0][:inner].copy()
            for after in self._successors[:inner].T:
                able = np.flatnonzero(after != NONE)
                best[able] = np.maximum(best[able], self._best[-1][after[able]])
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
        shapes, actions, kinds = self._shapes, range(len(self._shapes.costs)), kind.max() + 1
        steps = problem.budget // self._cost
        self._within, layers = [len(shapes)], [np.zeros((0, len(actions)), np.int32)]
        for _ in range(steps):
            layer = np.arange(sum(map(len, layers)), len(shapes))
            layers.append(np.column_stack([shapes.step(layer, action) for action in actions]))
            self._within.append(len(shapes))
            held = len(shapes) * (shapes.state_bytes + kinds * _CELL_BYTES)
            problem.graph.hold(held, held)
        self._successors = np.concatenate(layers)

        distance = np.full((len(shapes), kinds), steps + 1, np.int8)
        distance[shape, kind] = 0
        for step, inner in enumerate(self._within[:-1]):
            shape, kind = np.nonzero(distance[:inner] == step)
            for after in self._successors.T:
                able = after[shape] != NONE
                cells = after[shape[able]], kind[able]
                distance[cells] = np.minimum(distance[cells], step + 1)
        return distance

    def _score(self, problem: Problem, distance: Array) -> Array:
        """The utility of each cell that someone can reach."""
        shape, kind = np.nonzero(distance < len(self._within))
        utility, self._distances = np.zeros(distance.shape), distance[shape, kind]
        self._keys, size = np.zeros(len(shape), np.uint64), rows_at_once(problem.graph.box)
        for part in (slice(start, start + size) for start in range(0, len(shape), size)):
            states = self._shapes.states[shape[part]]
            if self._kinds is not None:
                states[:, 0] = self._kinds[kind[part]]
            scores, self._keys[part] = problem.queries.shared(problem.mdp.observe(states))
            utility[shape[part], kind[part]] = problem.sign * scores
        return utility

    def rows(self, budget: int) -> int:
        """How many different rows these people can reach with this budget."""
        return len(pd.unique(self._keys[self._distances <= budget // self._cost]))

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
                after, column = self._successors[shape[who]], kind[who, None]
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
