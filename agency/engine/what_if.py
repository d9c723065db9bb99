"""What-if curves: a person's expected score after trying one action once, twice, and so on."""

import numpy as np

from agency._util.arrays import Array, first_of_each
from agency._util.keys import mix
from agency.engine.graph import NONE
from agency.engine.outcomes import thinned
from agency.engine.problem import Problem, Situations

_MOST_BRANCHES = 200  # of one curve under chance; past this the unlikely ones are sampled
_POINT_BYTES = 100


def what_if(
    problem: Problem, at: Situations, *, most_tries: int | None = None, limit: Array | None = None
) -> Array:
    """The expected utility, as (situations, actions, tries). Zero tries is the utility now.

    A curve stays flat from where its action is forbidden, or the budget no longer pays for it. So
    it does where it would take its person past their `limit` of rows.
    """
    (person, state, budget_left), actions = at, len(problem.graph.costs)
    owner = person.repeat(actions)
    paid_for = budget_left[:, None] // problem.graph.costs
    lengths = paid_for.clip(max=most_tries or budget_left.max()).ravel()
    curve, tries, states, chance = _points(problem, owner, state.repeat(actions), lengths)
    utility = problem.ask(owner[curve], states, limit)
    # Sums of changes, so that an action that changes nothing gains exactly nothing.
    now, gains = utility[: len(owner)], np.zeros((len(owner), tries.max() + 1))
    np.add.at(gains, (curve, tries), chance * (utility - now[curve]))
    last_known = np.zeros(gains.shape, int)
    last_known[curve, tries] = tries * ~np.isnan(gains[curve, tries])
    gains = np.take_along_axis(gains, np.maximum.accumulate(last_known, axis=1), axis=1)
    return (now[:, None] + gains).reshape(len(person), actions, -1)


def _points(problem: Problem, owner: Array, state: Array, lengths: Array) -> list[Array]:
    """Where each curve may be after each number of tries: (curve, tries, state, chance)."""
    graph, curve, chance = problem.graph, np.arange(len(state)), np.ones(len(state))
    held = 0
    points: list[tuple[Array, ...]] = []
    while len(curve):
        tries = len(points)
        points.append((curve, np.full(len(curve), tries), state, chance))
        held += len(curve) * _POINT_BYTES
        graph.hold(held, held)
        paid = lengths[curve] > tries
        curve, state, chance = _try_once(problem, curve[paid], state[paid], chance[paid])
        if problem.mdp.outcomes > 1:
            branches = owner[curve], state, tries, chance
            kept, chance = thinned(problem, curve, _MOST_BRANCHES, branches)
            curve, state = curve[kept], state[kept]
    return [np.concatenate(column) for column in zip(*points, strict=True)]


def _try_once(
    problem: Problem, curve: Array, state: Array, chance: Array
) -> tuple[Array, Array, Array]:
    """The branches after one more try. A curve has none once all of its branches are stuck."""
    graph, action = problem.graph, curve % len(problem.graph.costs)
    children, odds = graph.step(state, action), graph.chances(state, action)
    stuck = children[:, 0] == NONE
    if problem.mdp.outcomes == 1:  # each curve has one branch, so there is nothing to merge
        return curve[~stuck], children[~stuck, 0], chance[~stuck]
    children[stuck, 0] = state[stuck]
    is_going = np.bincount(curve, ~stuck)[curve] > 0
    row, outcome = np.nonzero((children != NONE) & is_going[:, None])
    curve, state = curve[row], children[row, outcome]
    merged, first = first_of_each(mix(curve, state))
    return curve[first], state[first], np.bincount(merged, chance[row] * odds[row, outcome])
