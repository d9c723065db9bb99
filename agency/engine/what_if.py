"""What-if curves: a person's expected score after trying one step once, twice, and so on."""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Counts,
    PersonIds,
    Positions,
    Probabilities,
    StateIds,
    Utilities,
    first_of_each,
    joined,
)
from agency._util.keys import mix
from agency.engine.following import thinned
from agency.engine.graph import NONE
from agency.engine.problem import Problem, Situations

_MOST_BRANCHES = 200  # of one curve of a stochastic action. Beyond this they are sampled.
_POINT_BYTES = 100


class _Points(NamedTuple):
    """States that curves may be in. Curve i * steps + j is that of step j, from situation i."""

    curve: Positions
    repeats: Counts
    state: StateIds
    chance: Probabilities

    def take(self, which: Positions) -> "_Points":
        return _Points(*(field[which] for field in self))


def what_if(
    problem: Problem,
    situations: Situations,
    *,
    most_repeats: int | None = None,
    query_limit: Counts | None = None,
) -> Utilities:
    """The expected utility, as (situations, steps, repeats). Zero repeats gives the utility now.

    A curve stays flat from where its step is forbidden or no longer affordable, or from where
    scoring it would exceed its person's `query_limit`.
    """
    person, state, budget_left = situations
    steps = len(problem.graph.costs)
    person_of_curve = person.repeat(steps)
    affordable = budget_left[:, None] // problem.graph.costs
    lengths = affordable.clip(max=most_repeats or budget_left.max()).ravel()
    points = _points(problem, person_of_curve, state.repeat(steps), lengths)
    utility = problem.ask(person_of_curve[points.curve], points.state, query_limit)

    # These are sums of changes, so that a step that changes nothing gains exactly nothing.
    utility_now = utility[: len(person_of_curve)]
    gains = np.zeros((len(person_of_curve), points.repeats.max() + 1))
    cells = (points.curve, points.repeats)
    np.add.at(gains, cells, points.chance * (utility - utility_now[points.curve]))

    known_repeats = np.zeros(gains.shape, int)
    known_repeats[cells] = np.where(np.isnan(gains[cells]), 0, points.repeats)
    last_known = np.maximum.accumulate(known_repeats, axis=1)
    gains = np.take_along_axis(gains, last_known, axis=1)
    return (utility_now[:, None] + gains).reshape(len(person), steps, -1)


def _points(
    problem: Problem, person_of_curve: PersonIds, start: StateIds, lengths: Counts
) -> _Points:
    """Where each curve may be after each number of repeats. The curves' starts come first."""
    curves = len(start)
    points = _Points(np.arange(curves), np.zeros(curves, int), start, np.ones(curves))
    found: list[_Points] = []
    used_bytes = 0
    while len(points.curve):
        repeats = len(found)
        found.append(points)
        used_bytes += len(points.curve) * _POINT_BYTES
        problem.graph.hold(used_bytes, used_bytes)
        points = _repeated_once(problem, points.take(lengths[points.curve] > repeats))
        if problem.mdp.outcomes > 1:
            branches = (person_of_curve[points.curve], points.state, repeats, points.chance)
            is_kept, chance = thinned(problem, points.curve, _MOST_BRANCHES, branches)
            points = points.take(is_kept)._replace(chance=chance)
    return joined(found)


def _repeated_once(problem: Problem, points: _Points) -> _Points:
    """The points after one more repeat. A curve has none once its step is forbidden at them all."""
    step = points.curve % len(problem.graph.costs)
    children = problem.graph.step(points.state, step)
    is_stuck = children[:, 0] == NONE
    points = points._replace(repeats=points.repeats + 1)
    if problem.mdp.outcomes == 1:  # each curve has one point, so there is nothing to merge
        return points._replace(state=children[:, 0]).take(~is_stuck)

    step_chances = problem.graph.chances(points.state, step)
    children[is_stuck, 0] = points.state[is_stuck]
    curve_goes_on = np.bincount(points.curve, ~is_stuck)[points.curve] > 0
    parent, outcome = np.nonzero((children != NONE) & curve_goes_on[:, None])
    chance = points.chance[parent] * step_chances[parent, outcome]
    after = points.take(parent)._replace(state=children[parent, outcome])
    merged, first = first_of_each(mix(after.curve, after.state))
    return after.take(first)._replace(chance=np.bincount(merged, chance))
