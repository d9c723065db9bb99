"""Rounds sums in a float column, so that steps land where exact arithmetic would, in any order.

Floats cannot hold 0.1 or 1/12, so a running sum drifts, and its last digits depend on the order of
the steps. Each sum is therefore rounded to a fine grid on which every step lies. For decimal steps
the grid is a number of decimal places. For twelfths it is thirds of a decimal place, and so on.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agency._util.arrays import Array

_DIGITS = 14  # that are kept of the column's size
_STEP_DIGITS = 6  # that are kept of the smallest step, at least
_SHARED_POWERS = 3  # sizes within 10**3 of each other are rounded alike
_SLACK = 100  # the rounding that a plan may gather, in units of the last place
_MANTISSA_BITS = 52
_SIZES = (np.arange(2048) << _MANTISSA_BITS).view(float)  # one float for each binary exponent

# Decimal places already take care of a denominator's factors 2 and 5.
_DIVISORS = np.flatnonzero(np.gcd(np.arange(10_000), 10) == 1)
_MOST_DIVISIONS = 10**6  # of a decimal place, for all of a column's steps together
_SHORT_DIGITS = 9  # a longer decimal could match a step by accident
_FLOAT_ERROR = 1e-15  # the relative error of a few operations on floats
_MOST_EXAMINED = 100  # distinct steps that a function gave


class Sums:
    """Adds steps to one column.

    Someone whose value passes a power of ten and returns should meet their old state. So the grid
    follows the column's largest size, leaving out any size that is far from the person's.

    Parameters
    ----------
    values : array
        The column in the table.
    constant_steps : list of float
        The numbers that actions add to it.
    computed_steps : list of array
        What each function that adds to it gives for a sample of the table.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, values: Array, constant_steps: list[Any], computed_steps: Sequence[Array] = ()
    ) -> None:
        powers = np.unique(_power_of_ten(np.append(values, constant_steps)))
        powers = np.append(-np.inf, powers[np.isfinite(powers)])
        size_powers = _power_of_ten(_SIZES)
        largest_near = powers[powers.searchsorted(size_powers + _SHARED_POWERS, "right") - 1]
        power = np.where(largest_near >= size_powers - _SHARED_POWERS, largest_near, size_powers)
        finest = _power_of_ten([step for step in constant_steps if step]).min(initial=np.inf)
        places = np.maximum(_DIGITS - power, _STEP_DIGITS - finest) - 1

        samples = [np.unique(steps)[:_MOST_EXAMINED] for steps in computed_steps]
        divisions = _divisions(np.concatenate([np.array(constant_steps, float), *samples]))
        places -= round(math.log10(divisions))  # so that the grid is about as fine as before
        self._points_per_unit = divisions * 10 ** places.clip(0)

    @np.errstate(all="ignore")
    def add(self, old: Array, step: Any) -> tuple[Array, Array]:
        """The sums, and how far off a bound each may be through rounding alone."""
        sums = old + step
        most_error = abs(step) * 10.0 ** (1 - _STEP_DIGITS)
        exponent = np.maximum(abs(old), abs(step)).view(np.int64) >> _MANTISSA_BITS
        scale = self._points_per_unit[exponent]
        rounded = np.rint(sums * scale) / scale
        np.copyto(sums, rounded, where=abs(rounded - sums) <= most_error)
        return sums, _SLACK * np.minimum(1 / scale, most_error)


def _divisions(steps: Array) -> int:
    """The least number that makes these steps short decimals: 3 for 1/12, and 21 with 1/7 too.

    A step that is no simple fraction, such as a square root, is left out.
    """
    divisions = 1
    for step in steps[np.isfinite(steps) & ~_is_short_decimal(steps)].tolist():
        divisors = _DIVISORS[_is_short_decimal(step * _DIVISORS)]
        needed = math.lcm(divisions, int(divisors[0])) if len(divisors) else divisions
        if needed <= _MOST_DIVISIONS:
            divisions = needed
    return divisions


def _is_short_decimal(values: Array) -> Array:
    digits = values * 10 ** (_SHORT_DIGITS - 1 - _power_of_ten(values))
    return np.isclose(digits, np.rint(digits), rtol=_FLOAT_ERROR, atol=0)


def _power_of_ten(values: Any) -> Array:
    return np.floor(np.log10(np.abs(np.asarray(values, float))))
