"""Tests of the declaration that more of an amount never makes the score worse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array
from agency._util.keys import mix, uniform
from agency.engine.cost_units import UNLIMITED
from agency.engine.nodes import Nodes
from agency.engine.problem import Problem
from agency.mdp import MDP

_SCANS, _SCANS_A_BASE, _POINTS = 64, 4, 32  # the most scans of each amount, and their points
_NEIGHBOURS = 128  # the points from the same base with which each is compared
_NOISE = 1e-6  # as a share of the largest score: float32's changes with the size of the batch
CURE = (
    "Check target and maximize, and then leave out monotone. If the model was fitted with monotone "
    "constraints, some settings do not keep them: docs/modelling.md lists those that we know of."
)


class Points(NamedTuple):
    """Scored amounts."""

    base: Array  # (points,): the node from which they are taken
    units: Array  # (points, actions)
    utility: Array  # (points,)


def monotone_amounts(mdp: MDP, reach: float | None) -> list[str]:
    """The amounts that are declared monotone, and can be taken last in any way in."""
    layout = mdp.layout_of("transition", "allowed", "end")
    declared = [name for name, own in mdp.terms.items() if own.monotone]
    if not (declared and layout and reach is not None and mdp.can_stop):
        return []
    return [name for name in declared if name not in layout.obstacles()]


def why_unused(mdp: MDP) -> str:
    """A sentence for each monotone amount that cannot be taken last."""
    layout = mdp.layout_of("transition", "allowed", "end")
    words = "Declaring {!r} monotone did not help, as the order of steps may matter: {}."
    return " ".join(words.format(*own) for own in layout.obstacles().items()) if layout else ""


def scans(problem: Problem, nodes: Nodes, base: Array, tops: Array) -> Points:
    """Scores along each amount up to its top, with the others held anywhere. All share the cost."""
    keys = mix(problem.seeds[nodes.person[base]], nodes.graph.row_keys(nodes.state[base]))
    drawn = np.argsort(keys, kind="stable")
    able = [drawn[top[drawn] > 0] for top in tops.T]
    picks = [np.tile(own, _SCANS_A_BASE)[:_SCANS] for own in able]
    pick, amount = np.concatenate(picks), np.arange(len(picks)).repeat(list(map(len, picks)))
    draws = uniform(mix(keys[pick], np.arange(len(pick))), len(picks) + _POINTS)
    shares = draws[:, None, : len(picks)].repeat(_POINTS, axis=1)
    draws[:, -2:] = 0, 1
    shares[np.arange(len(pick)), :, amount] = draws[:, -_POINTS:]
    pick = pick.repeat(_POINTS)
    wishes = np.rint(shares.reshape(-1, len(picks)) * tops[pick]).astype(int)
    states, budget_left = nodes.graph.states[nodes.state[base[pick]]], np.full(len(pick), UNLIMITED)
    ends, units = problem.space.play(states, wishes, budget_left, np.flatnonzero(tops.any(axis=0)))
    scores, rows = problem.queries.shared(problem.mdp.observe(ends))
    share = len(np.unique(rows)) / len(problem.people)
    problem.queries.add(problem.people, np.full(len(problem.people), share))
    return Points(base[pick], units, problem.sign * scores)


def check_monotone(problem: Problem, points: Points) -> None:
    """Refuse if a point scores worse than another that has no more of any amount."""
    points = Points(*(column[np.argsort(points.base, kind="stable")] for column in points))
    (_, units, utility), is_past = points, problem.is_approved(points.utility)
    noise = _NOISE * abs(utility).max(initial=0)
    for pairs in _pairs(problem, points):
        better, worse = np.where(utility[pairs[0]] > utility[pairs[1]], pairs, pairs[::-1])
        is_worse = (utility[better] - utility[worse] > noise) | (is_past[better] > is_past[worse])
        if (is_false := is_worse & (units[better] <= units[worse]).all(axis=1)).any():
            pair = [better[is_false][0], worse[is_false][0]]
            raise ValueError(_contradiction(problem.mdp, units[pair], problem.sign * utility[pair]))


def _pairs(problem: Problem, points: Points) -> Iterator[Array]:
    """Each point with its neighbours, and with its base's cheapest way in. They are in order.

    The second ensures that no way in which was scored has been ruled out.
    """
    base, first = points.base, np.arange(len(points.base))
    costs = points.units @ problem.space.unit_prices
    costs[~problem.is_approved(points.utility)] = np.inf
    yield np.stack([first, np.lexsort((costs, base))[base.searchsorted(base)]])
    for gap in range(1, _NEIGHBOURS + 1):
        first = first[first + gap < len(base)]
        first = first[base[first] == base[first + gap]]
        yield np.stack([first, first + gap])


def _contradiction(mdp: MDP, units: Array, scores: Array) -> str:
    differing = np.flatnonzero(units[0] != units[1]).tolist()
    told = ([f"{own[a]:,} of {mdp.actions[a]!r}" for a in differing] for own in units)
    less, more = map(" and ".join, told)
    return (
        f"monotone=True is not true of this model. With all else the same, a person scores "
        f"{scores[0]:.8g} with {less}, but {scores[1]:.8g} with {more}, which is worse. {CURE}"
    )
