"""Costs and budgets as integers, so that they add and compare exactly.

Three steps of 0.1 must fit in a budget of 0.3, although as floats they do not. So each price is
read as a multiple of the cheapest price, and as a simple fraction if one agrees to 15 digits. It is
then counted in tiny integer *cost units*.

In the engine, a *price* is a float in the user's units, and a *cost* or a *budget* is an integer.
"""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from agency._util.arrays import Costs, IntegerCosts

MOST_STEPS = 1000  # of a plan
UNLIMITED = 2**62  # more than any finite budget, and no less than any cost
_MOST_UNITS_FOR_CHEAPEST = 2**52
_FLOAT_ERROR = Fraction(1, 2**50)  # the relative error of a few operations on floats
_LARGEST_DENOMINATOR = 10**6  # of a simple fraction
_SUM_ERROR = 1e-12  # the relative error of a plan's total price


class CostUnits:
    """A scale for these prices, on which a budget of `span` times the cheapest still fits."""

    def __init__(self, prices: Costs, span: float) -> None:
        self._cheapest = float(prices.min())
        most = min(_MOST_UNITS_FOR_CHEAPEST, UNLIMITED // (math.ceil(span) + 1))
        denominator = math.lcm(*(self._in_cheapest(price).denominator for price in prices))
        # A multiple of the common denominator makes every price a whole number, if one fits.
        self._units_for_cheapest = denominator * (most // denominator) or most

    def _in_cheapest(self, price: float) -> Fraction:
        """A price as a multiple of the cheapest."""
        exact = Fraction(float(price)) / Fraction(self._cheapest)
        simple = exact.limit_denominator(_LARGEST_DENOMINATOR)
        return simple if abs(simple - exact) <= exact * _FLOAT_ERROR else exact

    def of_price(self, price: float, is_for_one_unit: bool) -> int:
        """A unit of an amount is rounded down, or many could exceed a budget that they fit."""
        units = self._in_cheapest(price) * self._units_for_cheapest
        return min(math.floor(units) if is_for_one_unit else math.ceil(units), UNLIMITED)

    def of_budget(self, budget: float) -> int:
        if budget == math.inf:
            return UNLIMITED
        units = self._in_cheapest(budget) * self._units_for_cheapest
        return math.floor(units * (1 + _FLOAT_ERROR))

    def covering(self, prices: Costs) -> IntegerCosts:
        """Budgets that pay for plans of these total prices, and for next to nothing more."""
        units = prices / self._cheapest * self._units_for_cheapest * (1 + _SUM_ERROR)
        units += MOST_STEPS  # each step's cost may have been rounded up by one
        return np.minimum(units, UNLIMITED).astype(np.int64)

    def as_budgets(self, budgets: IntegerCosts) -> Costs:
        """Integer budgets in the user's units, without the slack for rounding."""
        prices = np.round(budgets / self._units_for_cheapest, 11) * self._cheapest
        return np.array([float(f"{price:.11g}") for price in prices])


def spend(budget_left: IntegerCosts, cost: IntegerCosts) -> IntegerCosts:
    """What is left after paying. An unlimited budget stays unlimited."""
    return np.where(budget_left == UNLIMITED, budget_left, budget_left - cost)


def total(prices: Iterable[float]) -> float:
    """The price of a plan as its reader would add it up: 0.1 and 0.2 make 0.3."""
    return float(f"{math.fsum(prices):.15g}")
