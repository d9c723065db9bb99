"""Rounds sums in a float column, so that steps land where exact arithmetic would, in any order.

Floats cannot hold 0.1 or 1/12, so a running sum drifts, and its last digits depend on the order of
the steps. Equal states would then look different. Each sum is therefore rounded to a fine grid on
which every step lies:

    sum = round((old + step) * scale) / scale,    scale = divisions * 10**places

`places` is a number of decimal places, chosen to keep about 14 significant digits. `divisions` is 1
for decimal steps, and cuts each last decimal place further for fractions: into 3 for twelfths.

Here a number's *magnitude* is its power of ten, rounded down: 2 for 350, and -2 for 0.05.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agency._util.arrays import Array, Mask

_DIGITS = 14  # significant digits that are kept of the column's values
_STEP_DIGITS = 6  # significant digits that are kept of the smallest step, at least
_NEAR_MAGNITUDES = 3  # values within 10**3 of each other share a grid
_MOST_DRIFT = 100  # the rounding error that a plan may gather, in grid spacings

# `add` looks its scale up by a float's binary exponent, which is the bits above its mantissa.
_MANTISSA_BITS = 52
_EXPONENT_COUNT = 2048
_FLOAT_FOR_EACH_EXPONENT = (np.arange(_EXPONENT_COUNT) << _MANTISSA_BITS).view(float)

# The denominators that are tried. Decimal places already take care of the factors 2 and 5.
_DENOMINATORS = np.flatnonzero(np.gcd(np.arange(10_000), 10) == 1)
_MOST_DIVISIONS = 10**6  # of a decimal place, for all of a column's steps together
_SHORT_DIGITS = 9  # in a short decimal. A longer one could match a step by accident.
_FLOAT_ERROR = 1e-15  # the relative error of a few operations on floats
_MOST_EXAMINED = 100  # distinct steps that a function gave


class Sums:
    """Adds steps to one float column.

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
        examined = [np.unique(steps)[:_MOST_EXAMINED] for steps in computed_steps]
        divisions = _divisions(np.concatenate([np.array(constant_steps, float), *examined]))

        # The arrays below have an entry for each binary exponent.
        magnitudes = _grid_magnitudes(np.append(values, constant_steps))
        nonzero_steps = [step for step in constant_steps if step]
        smallest_step_magnitude = _magnitude(nonzero_steps).min(initial=np.inf)
        places = np.maximum(_DIGITS - magnitudes, _STEP_DIGITS - smallest_step_magnitude) - 1
        places -= round(math.log10(divisions))  # so that divisions leave the grid about as fine
        self._scale_by_exponent = divisions * 10 ** places.clip(0)

    @np.errstate(all="ignore")
    def add(self, old: Array, step: Any) -> tuple[Array, Array]:
        """The rounded sums, and how far each may miss a bound through rounding alone."""
        sums = old + step
        larger_term = np.maximum(abs(old), abs(step))
        exponents = larger_term.view(np.int64) >> _MANTISSA_BITS
        scale = self._scale_by_exponent[exponents]
        rounded = np.rint(sums * scale) / scale
        # A sum stays as it is if rounding would spoil the step's own leading digits.
        largest_shift = abs(step) * 10.0 ** (1 - _STEP_DIGITS)
        np.copyto(sums, rounded, where=abs(rounded - sums) <= largest_shift)
        tolerance = _MOST_DRIFT * np.minimum(1 / scale, largest_shift)
        return sums, tolerance


def _grid_magnitudes(values: Array) -> Array:
    """For each binary exponent, the magnitude that sets the grid for numbers of that size.

    Someone whose value crosses a power of ten and returns should meet their old state. So a number
    uses the largest magnitude among the column's `values` that is near its own, if there is one.
    """
    in_column = np.unique(_magnitude(values))
    in_column = np.append(-np.inf, in_column[np.isfinite(in_column)])
    magnitudes = _magnitude(_FLOAT_FOR_EACH_EXPONENT)
    not_far_above = in_column.searchsorted(magnitudes + _NEAR_MAGNITUDES, "right") - 1
    candidates = in_column[not_far_above]
    is_near = candidates >= magnitudes - _NEAR_MAGNITUDES
    return np.where(is_near, candidates, magnitudes)


def _divisions(steps: Array) -> int:
    """The least factor that makes these steps short decimals: 3 for 1/12, and 21 with 1/7 too.

    A step that is no simple fraction, such as a square root, is left out.
    """
    divisions = 1
    fractions = steps[np.isfinite(steps) & ~_is_short_decimal(steps)]
    for step in fractions.tolist():
        denominators = _DENOMINATORS[_is_short_decimal(step * _DENOMINATORS)]
        if not len(denominators):
            continue
        needed = math.lcm(divisions, int(denominators[0]))
        if needed <= _MOST_DIVISIONS:
            divisions = needed
    return divisions


def _is_short_decimal(values: Array) -> Mask:
    digits = values * 10 ** (_SHORT_DIGITS - 1 - _magnitude(values))
    return np.isclose(digits, np.rint(digits), rtol=_FLOAT_ERROR, atol=0)


def _magnitude(values: Any) -> Array:
    return np.floor(np.log10(np.abs(np.asarray(values, float))))
