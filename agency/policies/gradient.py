"""Advice from input gradients: Eq. 2 on the tangent plane, D(x') ~ D(x) + grad D(x) . (x' - x)."""

from dataclasses import dataclass

import numpy as np

from agency._engine.features import Features, background, same
from agency._engine.problem import Problem
from agency._keys import Array, first_of_each
from agency.policy import Judge, Local


@dataclass(frozen=True)
class Gradient(Local):
    """Takes the step with the best first-order gain.

    Slopes come from autograd where the model offers it and `autograd` is true. Otherwise they
    are central differences at the size of the action's own step, since a forest's true gradient
    is zero; at the edge of a column's range, and for unordered levels, they are one-sided.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=Gradient())["action"][0]
    'left'
    """

    autograd: bool = True

    def _judge(self, problem: Problem) -> Judge:
        mdp, graph = problem.mdp, problem.graph
        features = Features(
            mdp, graph.observe(problem.roots) if mdp.people is None else background(mdp, "Gradient")
        )

        def judge(person: Array, state: Array, child: Array) -> tuple[Array, Array]:
            rows = graph.observe(state)
            here, there = features.encode(rows), features.encode(graph.observe(child))
            move, column = np.nonzero(~same(here, there))
            step = (there - here)[move, column]
            has_slope = features.ordered[column] & ~np.isnan(step)
            change = np.zeros(len(move))
            probed = np.arange(len(move))
            if self.autograd and mdp.gradient is not None:
                problem.queries.charge(person, graph.row_keys(state))
                which, first = first_of_each(state)
                slopes = np.asarray(mdp.gradient(rows.take(first)))[
                    :, rows.columns.get_indexer(list(features.columns))
                ]
                change, probed = slopes[which[move], column] * step, np.flatnonzero(~has_slope)

            of, at = move[probed], (np.arange(len(probed)), column[probed])
            ahead, behind = here[of], here[of]
            ahead[at] = there[of, at[1]]
            mirror = behind[at] - step[probed]
            central = (
                has_slope[probed]
                & (features.low[at[1]] <= mirror)
                & (mirror <= features.high[at[1]])
            )
            behind[at] = np.where(central, mirror, behind[at])
            points, of = np.concatenate([ahead, behind]), np.tile(of, 2)
            probes = features.decode(points, rows, of)
            scores = problem.queries.of_rows(person[of], probes)[0].reshape(2, -1)
            change[probed] = (scores[0] - scores[1]) / (1 + central)
            return np.zeros(len(state)), problem.sign * np.bincount(move, change, len(state))

        return judge
