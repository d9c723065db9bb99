"""The cheapest way in by branch and bound, where more of some amounts is declared never to hurt.

Those amounts can be taken last. So a walk of the other actions gives the *bases*, and from each
base there is a *region* of amounts, from its `low` corner to its `high` one. No point of a region
scores better than the high corner, or costs less than the low one. A region is therefore dropped
if the high corner is not past, or if the low one costs more than a known way in. Any other region
is cut in two.

Last means after every try too, since the row is then the same and the person knows more. Under
chance a person may find themselves at any base, so each base needs its own cheapest way in.
Bellman's equation then picks the tries that are worth making.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, first_of_each, joined, rank_within
from agency.engine.cost_units import UNLIMITED
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.monotone import Points, check_monotone, monotone_amounts, scans
from agency.engine.exact.prove import refuse_endless_tries
from agency.engine.exact.solve import solve, terminal_values
from agency.engine.problem import STOP, Choose, Problem, Solution, beats

_ROUNDING = 1e-12  # the share by which a cost may be out; a region that ties with a way in is kept
_REGIONS_A_ROW = 0.25  # of the limit on rows; a search that needs more seldom ends at all
_COPIES = 12  # of a corner for each region, that a wave holds at once
_WIDTH, _WIDENING = 2, 0.04  # a person's regions in a wave: a few, and a share of those so far


class Regions(NamedTuple):
    base: Array  # (regions,): a node of the walk
    low: Array  # (regions, actions): units
    high: Array  # (regions, actions)

    def take(self, which: Array) -> "Regions":
        return Regions(*(column[which] for column in self))


def branch_and_bound(problem: Problem, limits: ProofLimits, budgets: Array) -> Solution:
    """It gives up on someone who needs too many regions, as when countless ways in all but tie."""
    amounts = monotone_amounts(problem.mdp, problem.reach)
    walk = ExhaustiveSearch(
        problem.without(amounts), limits._replace(early_rows=0), budgets=budgets
    )
    walk.run()
    refuse_endless_tries(walk)
    search = _Search(problem, walk, amounts)
    regions = search.whole_regions()
    check_monotone(problem, tested := scans(problem, walk.nodes, regions.base, regions.high))
    while len(regions.base):
        due, later = search.cheapest(regions)
        regions = joined([later, search.wave(due)])
    scored = joined(search.scored)
    check_monotone(problem, joined([scored, tested]))
    # A function may first have been run on the way, and have read what spoils the argument.
    is_sound = monotone_amounts(problem.mdp, problem.reach) == amounts
    return Solution(search.policy(scored), search.fits & is_sound)


class _Search:
    def __init__(self, problem: Problem, walk: ExhaustiveSearch, amounts: list[str]) -> None:
        self._problem, self._walk, self._nodes = problem, walk, walk.nodes
        self._space, self._relaxed = problem.space, problem.space.relaxed()
        self._amounts = np.flatnonzero([name in amounts for name in problem.mdp.actions])
        self._prices = problem.space.unit_prices
        is_sure = problem.mdp.outcomes == 1
        self._base_costs = _least_costs(walk) if is_sure else np.zeros(len(walk.nodes))
        self.fits, self._regions_seen = walk.fits.copy(), np.zeros(len(problem.people))
        bases = walk.nodes.person[: len(walk.nodes)]
        # Bases that vie for one way in share a *ceiling*, which is the cost of the best so far.
        self._contest = bases if is_sure else np.arange(len(bases))
        self._ceilings = np.full(len(bases), np.inf)
        self._most_regions = np.bincount(bases) + _REGIONS_A_ROW * walk.limits.rows
        none = np.zeros((0, len(self._prices)), int)
        self.scored = [Points(none[:, 0], none, np.zeros(0))]

    def whole_regions(self) -> Regions:
        base = np.flatnonzero(self.fits[self._nodes.person[: len(self._nodes)]])
        _, state, budget_left = self._nodes.situations(base)
        states, paid_for = self._nodes.graph.states[state], self._space.affordable(budget_left)
        high = np.zeros_like(paid_for)
        for action in self._amounts.tolist():
            high[:, action] = self._relaxed.most(states, action, paid_for[:, action])
        return Regions(base, 0 * high, high)

    def cheapest(self, regions: Regions) -> tuple[Regions, Regions]:
        """Each person's few cheapest regions, and the rest. A long search takes more at once."""
        held = _COPIES * regions.low.nbytes
        self._nodes.graph.hold(held, held if len(self.fits) > 1 else 0)
        regions = self._trimmed(regions)
        person = self._nodes.person[regions.base]
        order = np.lexsort((self._costs(regions.base, regions.low), person))
        is_due = rank_within(person[order]) < _WIDTH + _WIDENING * self._regions_seen[person[order]]
        return regions.take(order[is_due]), regions.take(order[~is_due])

    def wave(self, regions: Regions) -> Regions:
        """Halve the regions that may still hold a cheapest way in, and drop the others.

        A high corner that a bound cuts short is no valid row, and rules nothing out. Such a region
        is dropped only if even its low corner is cut short.
        """
        corner, is_cut = self._play(regions.base, regions.high)
        is_valid = np.asarray(~is_cut.any(axis=1))
        is_going = self._count(regions, is_valid)
        valid, cut = np.flatnonzero(is_going & is_valid), np.flatnonzero(is_going & ~is_valid)
        past = valid[self._ask(regions.take(valid), corner[valid])]
        base, low, high = regions.take(cut)
        partly_valid = cut[~self._play(base, low)[1].any(axis=1)]
        is_cut[cut] |= self._play(base, high, backwards=True)[1]  # all that share the bound
        kept = np.union1d(past, partly_valid)
        kept = kept[(regions.low[kept] < regions.high[kept]).any(axis=1)]
        return _halves(regions.take(kept), self._prices, is_cut[kept])

    def _count(self, regions: Regions, is_valid: Array) -> Array:
        """Give up on anyone who has had too many regions. Says whose regions go on."""
        person = self._nodes.person[regions.base]
        self._regions_seen += np.bincount(person, minlength=len(self.fits))
        self.fits &= self._regions_seen <= self._most_regions
        if self._relaxed is not self._space:  # a derived bound may cut holes anywhere in a region
            _, is_barred = self._play(regions.base, regions.high, is_strict=True)
            self.fits[person[is_valid & is_barred.any(axis=1)]] = False
        return self.fits[person]

    def _trimmed(self, regions: Regions) -> Regions:
        """Only the part of each region that the budget pays for, and that no way in beats."""
        base, low, high = regions
        person, _, budget_left = self._nodes.situations(base)
        spare = self._ceilings[self._contest[base]] * (1 + _ROUNDING) - self._costs(base, low)
        paid_for = self._space.affordable(self._space.left_after(budget_left, low))
        more = np.minimum(np.minimum(high - low, paid_for), np.floor(spare[:, None] / self._prices))
        return Regions(base, low, low + more.astype(int)).take((spare >= 0) & self.fits[person])

    def _play(
        self, base: Array, units: Array, backwards: bool = False, is_strict: bool = False
    ) -> tuple[Array, Array]:
        """The states at these corners, and which amounts a bound or a rule has cut short.

        Bounds on derived columns count only if it `is_strict`.
        """
        states = self._nodes.graph.states[self._nodes.state[base]]
        space = self._space if is_strict else self._relaxed
        order = self._amounts[::-1] if backwards else self._amounts
        ends, taken = space.play(states, units, np.full(len(base), UNLIMITED), order)
        return ends, taken < units

    def _ask(self, regions: Regions, ends: Array) -> Array:
        """Which high corners are past."""
        problem, person = self._problem, self._nodes.person[regions.base]
        scores, _ = problem.queries.of_rows(person, problem.mdp.observe(ends))
        self.scored.append(corners := Points(regions.base, regions.high, problem.sign * scores))
        np.minimum.at(self._ceilings, self._contest[regions.base], self._costs_of_ways(corners))
        return problem.is_approved(corners.utility)

    def _costs(self, base: Array, units: Array) -> Array:
        return np.asarray(self._base_costs[base] + units @ self._prices)

    def _costs_of_ways(self, points: Points) -> Array:
        """Infinite where a point is not past, or is beyond the budget."""
        is_paid = self._space.left_after(self._nodes.budget_left[points.base], points.units) >= 0
        is_way = self._problem.is_approved(points.utility) & is_paid
        return np.where(is_way, self._costs(points.base, points.units), np.inf)

    def policy(self, scored: Points) -> Choose:
        """To the cheapest way in of each contest, and of those to the one with the best score."""
        nodes, costs = self._nodes, self._costs_of_ways(scored)
        contest = self._contest[scored.base]
        ways = np.flatnonzero(costs < np.inf)
        ways = ways[~beats(costs[ways], self._ceilings[contest[ways]])]
        ways = ways[np.argsort(-scored.utility[ways], kind="stable")]
        node, units, utility = (column[ways[first_of_each(contest[ways])[1]]] for column in scored)
        paths = nodes.follow(node, units, np.tile(self._amounts, (len(node), 1)))
        utilities = np.full(len(nodes), self._problem.threshold, float)
        utilities[node] = utility
        best, _ = solve(nodes, [*self._walk.layers, *paths], terminal_values(nodes, utilities))
        return nodes.looked_up(best, otherwise=STOP)


def _least_costs(walk: ExhaustiveSearch) -> Array:
    """Of getting to each node. Its budget does not tell, since that may have no end."""
    costs, before = np.full(len(walk.nodes), np.inf), np.zeros(0)
    costs[walk.roots] = 0
    while not np.array_equal(costs, before):
        before = costs.copy()
        for parent, step, child in walk.layers:
            np.minimum.at(costs, child[:, 0], costs[parent] + walk.problem.space.price(step))
    return costs


def _halves(regions: Regions, prices: Array, is_cut: Array) -> Regions:
    """Halve the dearest side. Where the high corner is not valid, the aim is to make it so.

    Such a region is first parted into none of an amount and some, as `max_actions` needs, and then
    along the amounts that were cut short.
    """
    (base, low, high), rows = regions, np.arange(len(regions.base))
    sides, may_be_none = (high - low) * prices, (low == 0) & is_cut.any(axis=1, keepdims=True)
    for is_first in (may_be_none, is_cut):
        sides = np.where((sides * is_first).any(axis=1, keepdims=True), sides * is_first, sides)
    side = rows, sides.argmax(axis=1)
    upper_low, lower_high = low.copy(), high.copy()
    lower_high[side] = np.where(may_be_none[side], 0, (low[side] + high[side]) // 2)
    upper_low[side] = lower_high[side] + 1
    return Regions(np.tile(base, 2), np.vstack([low, upper_low]), np.vstack([lower_high, high]))
