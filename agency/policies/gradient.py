"""Advice from input gradients: Eq. 2 on the tangent plane, D(x') ~ D(x) + grad D(x) . (x' - x)."""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Array, first_of_each
from agency.engine.features import Features, background, same
from agency.engine.problem import Problem
from agency.policies.base import Local, Steps


@dataclass(frozen=True)
class Gradient(Local):
    """Takes the step with the best first-order gain.

    Slopes come from autograd where the model offers it and `autograd` is true. Otherwise they
    are central differences at the size of the action's own step, since a forest's true gradient
    is zero; at the edge of a column's range, and for unordered levels, they are one-sided.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Gradient())["action"][0]
    'left'
    """

    autograd: bool = True

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        mdp, graph, features = problem.mdp, problem.graph, _features(problem)
        rows, next_rows = (mdp.inputs(graph.states[own]) for own in (steps.state, steps.next_state))
        here, there = features.encode(rows), features.encode(next_rows)
        # The prediction for a step is a sum, with a term for each column that it changes.
        step, column = np.nonzero(~same(here, there))
        distance = (there - here)[step, column]
        has_slope = features.ordered[column] & ~np.isnan(distance)
        terms, probed = np.zeros(len(step)), np.arange(len(step))

        if self.autograd and mdp.gradient is not None:
            problem.queries.charge(steps.person, graph.row_keys(steps.state))
            which, first = first_of_each(steps.state)
            slopes = np.asarray(mdp.gradient(rows.take(first)))
            position = rows.columns.get_indexer(list(features.columns))
            terms = slopes[which[step], position[column]] * distance
            probed = np.flatnonzero(~has_slope)

        # Each other term takes two probes: a step ahead, and a step behind if that is in range.
        source, column = step[probed], column[probed]
        ahead, behind, cell = here[source], here[source], (np.arange(len(probed)), column)
        mirror = behind[cell] - distance[probed]
        in_range = (features.low[column] <= mirror) & (mirror <= features.high[column])
        central = has_slope[probed] & in_range
        ahead[cell], behind[cell] = there[source, column], np.where(central, mirror, behind[cell])
        source = np.tile(source, 2)
        probes = features.decode(np.concatenate([ahead, behind]), rows, source)
        scores, _ = problem.queries.of_rows(steps.person[source], mdp.completed(probes))
        scores = scores.reshape(2, -1)
        differs = problem.outscores(scores.max(axis=0), scores.min(axis=0))
        terms[probed] = differs * (scores[0] - scores[1]) / np.where(central, 2, 1)
        return 0, np.bincount(step, terms, len(rows))


def _features(problem: Problem) -> Features:
    mdp, graph = problem.mdp, problem.graph
    if mdp.people is None:
        return Features(mdp, mdp.inputs(graph.states[problem.roots]))
    if Gradient not in graph.memo:
        graph.memo[Gradient] = Features(mdp, mdp.inputs(background(mdp, "Gradient")))
    return graph.memo[Gradient]
