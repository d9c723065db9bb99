"""Costs and budgets as whole numbers of *ticks*, so that they add and compare exactly.

Three steps of 0.1 must fit in a budget of 0.3, though as floats they do not. So each price is
read as a multiple of the cheapest, and as a simple fraction if one agrees to 15 digits.
"""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from agency._util.arrays import Array

MOST_STEPS = 1000  # of a plan
UNLIMITED = 2**62  # more than any budget that has an end, and no less than any cost
_FINEST = 2**52  # ticks for the cheapest price
_ROUNDING = Fraction(1, 2**50)  # the share by which a few operations on floats can be out
_SIMPLE = 10**6  # the largest denominator of a simple fraction
_SUM_ROUNDING = 1e-12  # the share by which a plan's cost may be out, once it is a float


class CostUnits:
    """A scale for these prices, on which a budget of `span` times the cheapest still fits."""

    def __init__(self, prices: Array, span: float) -> None:
        self._cheapest = float(prices.min())
        finest = min(_FINEST, UNLIMITED // (math.ceil(span) + 1))
        common = math.lcm(*(self.multiple(price).denominator for price in prices))
        self._per_cheapest = common * (finest // common) or finest

    def multiple(self, amount: float) -> Fraction:
        exact = Fraction(float(amount)) / Fraction(self._cheapest)
        simple = exact.limit_denominator(_SIMPLE)
        return simple if abs(simple - exact) <= exact * _ROUNDING else exact

    def of_price(self, price: float, is_unit: bool) -> int:
        """A unit is rounded down, since its rounding is multiplied and must not lose an amount."""
        ticks = self.multiple(price) * self._per_cheapest
        return min(math.floor(ticks) if is_unit else math.ceil(ticks), UNLIMITED)

    def of_budget(self, budget: float) -> int:
        if budget == math.inf:
            return UNLIMITED
        return math.floor(self.multiple(budget) * self._per_cheapest * (1 + _ROUNDING))

    def covering(self, costs: Array) -> Array:
        """Budgets that pay for plans of these costs, and for next to nothing more."""
        ticks = costs / self._cheapest * self._per_cheapest * (1 + _SUM_ROUNDING)
        ticks += MOST_STEPS  # each step's price may have been rounded up by a tick
        return np.minimum(ticks, UNLIMITED).astype(np.int64)

    def as_budgets(self, ticks: Array) -> Array:
        """CostUnits in the units of the budget, without the slack for rounding."""
        amounts = np.round(ticks / self._per_cheapest, 11) * self._cheapest
        return np.array([float(f"{amount:.11g}") for amount in amounts])


def spend(budget_left: Array, cost: Array) -> Array:
    return np.where(budget_left == UNLIMITED, budget_left, budget_left - cost)


def total(prices: Iterable[float]) -> float:
    """The cost of a plan as its reader would add it up: 0.1 and 0.2 make 0.3."""
    return float(f"{math.fsum(prices):.15g}")
