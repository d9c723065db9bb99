"""Tests of the declaration that more of an amount never makes the score worse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agency._util.arrays import NodeIds, Positions, Scores, Units, Utilities
from agency._util.keys import mix, uniform
from agency.engine.cost_units import UNLIMITED
from agency.engine.nodes import Nodes
from agency.engine.problem import Problem
from agency.mdp import MDP

# A *scan* scores several sizes of one amount, with the other amounts held at random sizes.
_MOST_SCANS = 64  # of each amount
_SCANS_A_BASE = 4
_POINTS_A_SCAN = 32
_NEIGHBOURS = 128  # the points from the same base with which each point is compared
_NOISE = 1e-6  # as a fraction of the largest score: a float32 changes with the size of the batch
CURE = (
    "Check target and maximize, and then leave out monotone. If the model was fitted with monotone "
    "constraints, some settings do not keep them: docs/modelling.md lists those that we know of."
)


class Points(NamedTuple):
    """Combinations of amounts that have been scored."""

    base: NodeIds  # the node from which the amounts are taken
    units: Units  # (points, actions)
    utility: Utilities

    def take(self, which: Positions) -> "Points":
        return Points(*(field[which] for field in self))


def monotone_amounts(mdp: MDP, reach: float | None) -> list[str]:
    """The amounts that are declared monotone, and can be taken last in any recourse plan."""
    layout = mdp.layout_of("transition", "allowed", "end")
    declared = [name for name, terms in mdp.terms.items() if terms.monotone]
    if not (declared and layout and reach is not None and mdp.can_stop):
        return []
    return [name for name in declared if name not in layout.obstacles()]


def why_unused(mdp: MDP) -> str:
    """A sentence for each monotone amount that cannot be taken last."""
    layout = mdp.layout_of("transition", "allowed", "end")
    if layout is None:
        return ""
    return " ".join(
        f"Declaring {name!r} monotone did not help, as the order of steps may matter: {cause}."
        for name, cause in layout.obstacles().items()
    )


def scans(problem: Problem, nodes: Nodes, base: NodeIds, most_units: Units) -> Points:
    """Scan each amount from random bases. `most_units` is (bases, actions).

    Everyone in the group is charged an equal share of the queries.
    """
    actions = most_units.shape[1]
    keys = mix(problem.seeds[nodes.person[base]], nodes.graph.row_keys(nodes.state[base]))
    shuffled = np.argsort(keys, kind="stable")
    bases_by_action = []
    for action in range(actions):
        can_take_it = shuffled[most_units[shuffled, action] > 0]
        bases_by_action.append(np.tile(can_take_it, _SCANS_A_BASE)[:_MOST_SCANS])
    scan_base = np.concatenate(bases_by_action)
    scan_action = np.arange(actions).repeat([len(bases) for bases in bases_by_action])
    scan = np.arange(len(scan_base))

    # (scans, points, actions): the fraction of each amount to take. A scan includes both its ends.
    draws = uniform(mix(keys[scan_base], scan), actions + _POINTS_A_SCAN)
    fractions = draws[:, None, :actions].repeat(_POINTS_A_SCAN, axis=1)
    draws[:, -2:] = (0, 1)
    fractions[scan, :, scan_action] = draws[:, -_POINTS_A_SCAN:]

    point_base = scan_base.repeat(_POINTS_A_SCAN)
    wishes = np.rint(fractions.reshape(-1, actions) * most_units[point_base]).astype(int)
    states = nodes.graph.states[nodes.state[base[point_base]]]
    no_budget = np.full(len(point_base), UNLIMITED)
    actions = np.flatnonzero(most_units.any(axis=0))
    ends, units = problem.space.play(states, wishes, no_budget, actions)
    scores, row_keys = problem.queries.shared(problem.mdp.observe(ends))
    queries_each = len(np.unique(row_keys)) / len(problem.people)
    problem.queries.add(problem.people, np.full(len(problem.people), queries_each))
    return Points(base[point_base], units, problem.sign * scores)


def check_monotone(problem: Problem, points: Points) -> None:
    """Raise an error if a point scores worse than another that has no more of any amount."""
    points = points.take(np.argsort(points.base, kind="stable"))
    _, units, utility = points
    is_approved = problem.is_approved(utility)
    noise = _NOISE * abs(utility).max(initial=0)
    for first, second in _pairs(problem, points):
        first_is_better = utility[first] > utility[second]
        better = np.where(first_is_better, first, second)
        worse = np.where(first_is_better, second, first)
        loses_approval = is_approved[better] & ~is_approved[worse]
        is_clearly_worse = (utility[better] - utility[worse] > noise) | loses_approval
        contradicts = is_clearly_worse & (units[better] <= units[worse]).all(axis=1)
        if contradicts.any():
            pair = [better[contradicts][0], worse[contradicts][0]]
            raise ValueError(_contradiction(problem.mdp, units[pair], problem.sign * utility[pair]))


def _pairs(problem: Problem, points: Points) -> Iterator[tuple[Positions, Positions]]:
    """The pairs of points to compare. `points` is sorted by base.

    Each point is compared with its base's cheapest approved point, which ensures that no scored
    recourse has been ruled out. It is also compared with its neighbours in the list.
    """
    base = points.base
    point = np.arange(len(base))
    costs = points.units @ problem.space.unit_prices
    costs[~problem.is_approved(points.utility)] = np.inf
    cheapest_first = np.lexsort((costs, base))
    yield point, cheapest_first[base.searchsorted(base)]
    for offset in range(1, _NEIGHBOURS + 1):
        point = point[point + offset < len(base)]
        point = point[base[point] == base[point + offset]]
        yield point, point + offset


def _contradiction(mdp: MDP, units: Units, scores: Scores) -> str:
    """The error for two points, of which the second has more of some amounts, and scores worse."""
    differing = np.flatnonzero(units[0] != units[1]).tolist()

    def in_words(point_units: Units) -> str:
        return " and ".join(f"{point_units[a]:,} of {mdp.actions[a]!r}" for a in differing)

    return (
        "monotone=True is not true of this model. With all else the same, a person scores "
        f"{scores[0]:.8g} with {in_words(units[0])}, but {scores[1]:.8g} with "
        f"{in_words(units[1])}, which is worse. {CURE}"
    )
