"""The decimal digits of many numbers at once, as a reader would write them."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from agency._util.arrays import Array, Mask

_FLOAT_DIGITS = 15  # any further digits are rounding error
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float can hold
_NUMBER_TYPES = (np.floating, np.integer, float, Real, Decimal)
_DOUBLE_TYPES = {float, np.float64, int, np.int64}


class Decimals(NamedTuple):
    """Numbers written as `digits * 10**last_place`, with no trailing zeros in `digits`.

    Each array has the shape (numbers,). For 0.2969, `digits` is 2969 and the places are -1 and -4.
    """

    digits: Array  # Python ints, since a Decimal may have any number of them
    first_place: Array
    last_place: Array
    floats: Array  # the nearest float to each


def are_finite_numbers(cells: Array) -> Mask:
    return np.array(
        [isinstance(cell, _NUMBER_TYPES) and math.isfinite(cell) for cell in cells], bool
    )


def decimals_of(numbers: Array) -> Decimals:
    """`numbers` is an object array of finite numbers. A float is read to 15 significant digits."""
    floats = [number if type(number) in _DOUBLE_TYPES else _widened(number) for number in numbers]
    decimals, is_exact = _by_float_arithmetic(np.array(floats, float))
    for index in np.flatnonzero(~is_exact).tolist():
        number = _as_decimal(numbers[index])
        last_place = int(number.as_tuple().exponent)
        decimals.digits[index] = int(number.scaleb(-last_place))
        decimals.first_place[index] = number.adjusted()
        decimals.last_place[index] = last_place
        decimals.floats[index] = float(number)
    return decimals


def _widened(number: Any) -> float:
    """A float32 as the float that prints alike. NaN for other types, which a float may not hold."""
    return float(str(number)) if isinstance(number, np.float32) else math.nan


def _as_decimal(number: Any) -> Decimal:
    text = f"{number:.{_FLOAT_DIGITS}g}" if isinstance(number, float | bool) else str(number)
    return Decimal(text).normalize()


@np.errstate(all="ignore")
def _by_float_arithmetic(floats: Array) -> tuple[Decimals, Mask]:
    """Scale each float to 15 whole digits and round it. The mask says where that is exact.

    It is many times quicker than `Decimal`, and is exact unless a number is very large or small, or
    is scaled to a tie, which the scaling's rounding error may have made.
    """
    first_place = np.floor(np.log10(abs(floats), np.zeros(len(floats)), where=abs(floats) > 0))
    first_place = first_place.astype(int)
    shift = _FLOAT_DIGITS - 1 - first_place
    scale = _EXACT_POWERS.take(shift, mode="clip")
    scaled = floats * scale
    rounded = np.rint(scaled)
    has_all_digits = (abs(scaled) >= 10 ** (_FLOAT_DIGITS - 1)) & (abs(rounded) < 10**_FLOAT_DIGITS)
    has_exact_scale = (shift >= 0) & (shift < len(_EXACT_POWERS))
    is_tie = abs(scaled - rounded) == 0.5
    is_exact = (has_all_digits & has_exact_scale & ~is_tie) | (floats == 0)

    digits = np.where(is_exact, rounded, 0).astype(np.int64)
    last_place = -shift
    for zeros in (7, 4, 2, 1):  # any count of trailing zeros, up to 14, is a sum of some of these
        shortened, remainder = np.divmod(digits, 10**zeros)
        ends_in_zeros = remainder == 0
        digits = np.where(ends_in_zeros, shortened, digits)
        last_place += zeros * ends_in_zeros
    decimals = Decimals(digits.astype(object), first_place, last_place, rounded / scale)
    return decimals, is_exact
