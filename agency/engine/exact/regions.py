"""The cheapest recourse by branch and bound, where more of some amounts is declared never to hurt.

Those amounts can be taken last. So an exhaustive search of the other actions gives the *bases*: the
nodes from which the amounts are taken. From each base there is a *region* of amounts, which is a
box from its `low` corner to its `high` one.

No point of a region scores better than the high corner, or costs less than the low one. A region is
therefore dropped if the high corner is denied, or if the low corner costs more than recourse that
is already known. Any other region is cut in two.

The amounts come after every stochastic step too, since the final row is the same and the person
then knows more. With stochastic steps a person may find themselves at any base, so each base needs
its own cheapest recourse. Bellman's equation then picks the stochastic steps that are worth taking.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import (
    Costs,
    IntegerCosts,
    Mask,
    NodeIds,
    Positions,
    States,
    Units,
    first_positions,
    joined,
    rank_within,
)
from agency.engine.cost_units import UNLIMITED
from agency.engine.exact.exhaustive import ExhaustiveSearch, ProofLimits
from agency.engine.exact.monotone import Points, check_monotone, monotone_amounts, scans
from agency.engine.exact.prove import check_tries_end
from agency.engine.exact.solve import solve, terminal_values
from agency.engine.problem import STOP, Choose, Problem, Solution, beats

_COST_ROUNDING = 1e-12  # a region whose cost ties with known recourse, to this fraction, is kept
_REGIONS_A_QUERY = 0.25  # of the limit on queries. A search that needs more seldom ends at all.
_COPIES_OF_A_CORNER = 12  # that a round holds in memory for each region
# In each round, a person has a few regions looked at, and a fraction of all those so far.
_FEWEST_A_ROUND = 2
_GROWTH_A_ROUND = 0.04


class Regions(NamedTuple):
    base: NodeIds
    low: Units  # (regions, actions)
    high: Units  # (regions, actions)

    def take(self, which: Positions | Mask) -> "Regions":
        return Regions(*(field[which] for field in self))


def branch_and_bound(problem: Problem, limits: ProofLimits, budgets: IntegerCosts) -> Solution:
    """It gives up on someone who needs too many regions, as when countless plans all but tie."""
    amounts = monotone_amounts(problem.mdp, problem.reach)
    bases = ExhaustiveSearch(
        problem.without(amounts), limits._replace(early_queries=0), budgets=budgets
    )
    bases.run()
    check_tries_end(bases)

    search = _BranchAndBound(problem, bases, amounts)
    regions = search.whole_regions()
    scanned = scans(problem, bases.nodes, regions.base, regions.high)
    check_monotone(problem, scanned)
    while len(regions.base):
        due, later = search.cheapest(regions)
        regions = joined([later, search.branch(due)])

    corners = joined(search.scored_corners)
    check_monotone(problem, joined([corners, scanned]))
    # On the way, an action's function may have read a column that makes the order of steps matter.
    is_sound = monotone_amounts(problem.mdp, problem.reach) == amounts
    return Solution(search.policy(corners), search.fits & is_sound)


class _BranchAndBound:
    """The state of the search for a group of people. `fits` says who has not been given up."""

    def __init__(self, problem: Problem, bases: ExhaustiveSearch, amounts: list[str]) -> None:
        self._problem = problem
        self._bases = bases
        self._nodes = bases.nodes
        self._space = problem.space
        self._relaxed_space = problem.space.relaxed()
        self._amounts = np.flatnonzero([name in amounts for name in problem.mdp.actions])
        self._unit_prices = problem.space.unit_prices

        # The *incumbent* is the cheapest recourse so far. A person who can choose their base needs
        # one cheapest plan, so their bases share one. With stochastic steps, each base has its own.
        person_of_base = bases.nodes.person[: len(bases.nodes)]
        if problem.mdp.outcomes == 1:
            self._incumbent_of_base: Positions = person_of_base
            self._base_costs = _least_costs(bases)
        else:
            self._incumbent_of_base = np.arange(len(person_of_base))
            self._base_costs = np.zeros(len(person_of_base))
        self._incumbent_costs = np.full(len(person_of_base), np.inf)

        self.fits = bases.fits.copy()
        self._regions_seen = np.zeros(len(problem.people))
        self._most_regions = np.bincount(person_of_base) + _REGIONS_A_QUERY * bases.limits.queries
        no_units = np.zeros((0, len(self._unit_prices)), int)
        self.scored_corners = [Points(np.zeros(0, int), no_units, np.zeros(0))]

    def whole_regions(self) -> Regions:
        """From each base, all the amounts that are allowed and affordable one at a time."""
        base = np.flatnonzero(self.fits[self._nodes.person[: len(self._nodes)]])
        _, state, budget_left = self._nodes.situations(base)
        states = self._nodes.graph.states[state]
        affordable = self._space.affordable(budget_left)
        high = np.zeros_like(affordable)
        for action in self._amounts.tolist():
            high[:, action] = self._relaxed_space.most(states, action, affordable[:, action])
        return Regions(base, np.zeros_like(high), high)

    def cheapest(self, regions: Regions) -> tuple[Regions, Regions]:
        """Each person's few cheapest regions, and the rest. A long search takes more at once."""
        self._nodes.graph.hold_for_group(_COPIES_OF_A_CORNER * regions.low.nbytes, len(self.fits))
        regions = self._trimmed(regions)
        person = self._nodes.person[regions.base]
        order = np.lexsort((self._costs(regions.base, regions.low), person))
        quota = _FEWEST_A_ROUND + _GROWTH_A_ROUND * self._regions_seen[person[order]]
        is_due = rank_within(person[order]) < quota
        return regions.take(order[is_due]), regions.take(order[~is_due])

    def branch(self, regions: Regions) -> Regions:
        """Halve the regions that may still hold the cheapest recourse, and drop the others.

        A high corner may be *infeasible*, because a column's bound stops some amount short of it.
        Such a corner has no score, and rules nothing out. Its region is dropped only if even the
        low corner is infeasible.
        """
        high_states, is_stopped_short = self._play(regions.base, regions.high)
        is_feasible = np.asarray(~is_stopped_short.any(axis=1))
        is_going = self._count(regions, is_feasible)

        feasible = np.flatnonzero(is_going & is_feasible)
        approved = feasible[self._score(regions.take(feasible), high_states[feasible])]

        infeasible = np.flatnonzero(is_going & ~is_feasible)
        base, low, high = regions.take(infeasible)
        _, low_is_stopped_short = self._play(base, low)
        partly_feasible = infeasible[~low_is_stopped_short.any(axis=1)]
        # Of several amounts that share a bound, only the later ones were stopped. This marks all.
        _, is_stopped_backwards = self._play(base, high, backwards=True)
        is_stopped_short[infeasible] |= is_stopped_backwards

        kept = np.union1d(approved, partly_feasible)
        kept = kept[(regions.low[kept] < regions.high[kept]).any(axis=1)]  # more than one point
        return _halves(regions.take(kept), self._unit_prices, is_stopped_short[kept])

    def _count(self, regions: Regions, is_feasible: Mask) -> Mask:
        """Give up on anyone who has had too many regions. Returns which regions go on."""
        person = self._nodes.person[regions.base]
        self._regions_seen += np.bincount(person, minlength=len(self.fits))
        self.fits &= self._regions_seen <= self._most_regions
        # A bound on a derived column may cut holes anywhere in a region, which spoils the argument.
        if self._relaxed_space is not self._space:
            _, is_forbidden = self._play(regions.base, regions.high, with_derived_bounds=True)
            self.fits[person[is_feasible & is_forbidden.any(axis=1)]] = False
        return self.fits[person]

    def _trimmed(self, regions: Regions) -> Regions:
        """Only the part of each region that is affordable, and no costlier than its incumbent."""
        base, low, high = regions
        person, _, budget_left = self._nodes.situations(base)
        incumbent_cost = self._incumbent_costs[self._incumbent_of_base[base]]
        spare_cost = incumbent_cost * (1 + _COST_ROUNDING) - self._costs(base, low)
        within_incumbent = np.floor(spare_cost[:, None] / self._unit_prices)
        within_budget = self._space.affordable(self._space.left_after(budget_left, low))
        widths = np.minimum(np.minimum(high - low, within_budget), within_incumbent)
        trimmed = Regions(base, low, low + widths.astype(int))
        return trimmed.take((spare_cost >= 0) & self.fits[person])

    def _play(
        self,
        base: NodeIds,
        units: Units,
        *,
        backwards: bool = False,
        with_derived_bounds: bool = False,
    ) -> tuple[States, Mask]:
        """The states after these amounts, and which of them a bound or a rule has stopped short."""
        states = self._nodes.graph.states[self._nodes.state[base]]
        space = self._space if with_derived_bounds else self._relaxed_space
        order = self._amounts[::-1] if backwards else self._amounts
        ends, taken = space.play(states, units, np.full(len(base), UNLIMITED), order)
        return ends, taken < units

    def _score(self, regions: Regions, high_states: States) -> Mask:
        """Score the high corners, and update the incumbents. Returns which are approved."""
        problem = self._problem
        person = self._nodes.person[regions.base]
        scores, _ = problem.queries.of_rows(person, problem.mdp.observe(high_states))
        corners = Points(regions.base, regions.high, problem.sign * scores)
        self.scored_corners.append(corners)
        np.minimum.at(
            self._incumbent_costs,
            self._incumbent_of_base[regions.base],
            self._recourse_costs(corners),
        )
        return problem.is_approved(corners.utility)

    def _costs(self, base: NodeIds, units: Units) -> Costs:
        return np.asarray(self._base_costs[base] + units @ self._unit_prices)

    def _recourse_costs(self, points: Points) -> Costs:
        """Each point's cost, or infinity if it is denied or beyond the budget."""
        budget_left = self._space.left_after(self._nodes.budget_left[points.base], points.units)
        is_recourse = self._problem.is_approved(points.utility) & (budget_left >= 0)
        return np.where(is_recourse, self._costs(points.base, points.units), np.inf)

    def policy(self, corners: Points) -> Choose:
        """Go to each incumbent's corner. Of several that cost the same, the best scored."""
        nodes = self._nodes
        costs = self._recourse_costs(corners)
        incumbent = self._incumbent_of_base[corners.base]
        cheapest = np.flatnonzero(costs < np.inf)
        cheapest = cheapest[~beats(costs[cheapest], self._incumbent_costs[incumbent[cheapest]])]
        best_first = cheapest[np.argsort(-corners.utility[cheapest], kind="stable")]
        chosen = corners.take(best_first[first_positions(incumbent[best_first])])

        order = np.tile(self._amounts, (len(chosen.base), 1))
        ends, paths = nodes.follow(chosen.base, chosen.units, order)
        utility = np.full(len(nodes), self._problem.threshold, float)  # any other node is denied
        utility[ends] = chosen.utility
        best_step, _ = solve(nodes, [*self._bases.layers, *paths], terminal_values(nodes, utility))
        return nodes.looked_up(best_step, otherwise=STOP)


def _least_costs(search: ExhaustiveSearch) -> Costs:
    """The least cost of getting to each node. Its budget may be infinite, so cannot tell."""
    costs = np.full(len(search.nodes), np.inf)
    costs[search.roots] = 0
    while True:
        costs_before = costs.copy()
        for parent, step, child in search.layers:
            np.minimum.at(costs, child[:, 0], costs[parent] + search.problem.space.price(step))
        if np.array_equal(costs, costs_before):
            return costs


def _halves(regions: Regions, unit_prices: Costs, is_stopped_short: Mask) -> Regions:
    """Cut each region in two, across its most expensive side.

    Where the high corner is infeasible, the aim is to make it feasible. Such a region is first
    parted into none of an amount and some, as `max_actions` needs. After that it is cut across the
    amounts that were stopped short.
    """
    base, low, high = regions
    may_be_none = (low == 0) & is_stopped_short.any(axis=1, keepdims=True)
    sides = (high - low) * unit_prices
    for is_preferred in (may_be_none, is_stopped_short):
        preferred_sides = sides * is_preferred
        sides = np.where(preferred_sides.any(axis=1, keepdims=True), preferred_sides, sides)
    side = (np.arange(len(base)), sides.argmax(axis=1))

    lower_half_high = high.copy()
    lower_half_high[side] = np.where(may_be_none[side], 0, (low[side] + high[side]) // 2)
    upper_half_low = low.copy()
    upper_half_low[side] = lower_half_high[side] + 1
    return Regions(
        np.tile(base, 2), np.vstack([low, upper_half_low]), np.vstack([lower_half_high, high])
    )
