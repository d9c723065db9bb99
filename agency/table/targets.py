"""Formats the value that a letter tells a person to reach.

A cheapest plan ends just above the threshold, so a target that is rounded to the nearest digit is
often back below it. A target is therefore shown in full, or else rounded away from the start.
"""

import datetime
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from agency._util.arrays import Array, Counts
from agency._util.wording import cells_of, in_words
from agency.table.decimals import Decimals, are_finite_numbers, decimals_of

_NUMBER_FORMAT = re.compile(r"(?P<layout>.*?)(?:\.(?P<precision>\d+))?(?P<kind>[eEfFgGn%]?)", re.S)
_DEFAULT_PRECISION = 6  # Python's
_DAY = datetime.timedelta(days=1)


class _Format(NamedTuple):
    """The parts of a format such as ">8,.2f"."""

    layout: str  # ">8,"
    precision: int  # 2
    kind: str  # "f"

    def hidden_digits(self, numbers: Decimals) -> Counts:
        """How many of each number's last digits this format rounds away."""
        if self.kind in ("f", "F", "%"):
            decimal_places = self.precision + 2 if self.kind == "%" else self.precision
            return np.maximum(-decimal_places - numbers.last_place, 0)
        shown = self.precision + 1 if self.kind in ("e", "E") else max(self.precision, 1)
        return np.maximum(numbers.first_place - numbers.last_place + 1 - shown, 0)

    def with_more_digits(self, count: int) -> str:
        return f"{self.layout}.{self.precision + count}{self.kind}"


def in_full(values: Any, format_spec: str) -> list[str]:
    """Each `format(value, format_spec)`, with as many more digits as it takes to give that value.

    >>> in_full([0.2969, 0.3], ".0%")
    ['29.69%', '30%']
    """
    cells = cells_of(values)
    texts = np.empty(len(cells), object)
    is_number = np.zeros(len(cells), bool)
    number_format = _parsed(format_spec)
    if number_format is not None:
        is_number = are_finite_numbers(cells)
        texts[is_number] = _numbers_in_full(cells[is_number], number_format)
    texts[~is_number] = [_other_in_full(cell, format_spec) for cell in cells[~is_number]]
    return list(texts)


def _numbers_in_full(numbers: Array, number_format: _Format) -> list[str]:
    decimals = decimals_of(numbers)
    hidden_digits = number_format.hidden_digits(decimals).tolist()
    format_specs = {count: number_format.with_more_digits(count) for count in set(hidden_digits)}
    return [
        format(nearest if isinstance(number, np.floating) else number, format_specs[count])
        for number, nearest, count in zip(
            numbers, decimals.floats.tolist(), hidden_digits, strict=True
        )
    ]


def rounded_away(starts: Any, values: Any, format_spec: str) -> Array:
    """The nearest number to each value, on the far side from its start, that the format shows.

    It is NaN if the format shows the value itself, or if there is no such direction.

    >>> rounded_away([0.6, 0.1, 0.1], [0.2969, 0.2901, 0.3], ".0%").tolist()
    [0.29, 0.3, nan]
    """
    rounded = np.full(len(values), np.nan)
    number_format = _parsed(format_spec)
    if number_format is None:
        return rounded
    starts = cells_of(starts)
    values = cells_of(values)
    moved = np.flatnonzero(are_finite_numbers(starts) & are_finite_numbers(values))
    moved = moved[starts[moved] != values[moved]]
    decimals = decimals_of(values[moved])
    hidden_digits = number_format.hidden_digits(decimals)

    # The hidden digits are never all zero, so rounding up is one more than rounding down.
    rounded_down = decimals.digits // _powers_of_ten(hidden_digits)
    is_rising = values[moved] > starts[moved]
    digits = rounded_down + is_rising
    place = decimals.last_place + hidden_digits
    nearest = digits * _powers_of_ten(place.clip(0)) / _powers_of_ten((-place).clip(0))
    rounded[moved] = np.where(hidden_digits > 0, nearest, np.nan)
    return rounded


def _powers_of_ten(exponents: Array) -> Array:
    """As Python ints, which never overflow, and whose quotient is the nearest float."""
    powers = [10**exponent for exponent in range(exponents.max(initial=0) + 1)]
    return np.array(powers, object)[exponents]


@lru_cache
def _parsed(format_spec: str) -> _Format | None:
    """None for a format that rounds nothing, such as "," or "d"."""
    match = _NUMBER_FORMAT.fullmatch(format_spec)
    if match is None or (match["precision"] is None and match["kind"] in ("", "n")):
        return None
    return _Format(match["layout"], int(match["precision"] or _DEFAULT_PRECISION), match["kind"])


def _other_in_full(value: Any, format_spec: str) -> str:
    """Format a value that has no digits to add. A date is shown whole if the format hides its day.

    Someone who is told only the month would not know to wait until the 17th.
    """
    text = format(value, format_spec)
    if not isinstance(value, datetime.date):
        return text
    hides_the_day = any(format(value + shift, format_spec) == text for shift in (-_DAY, _DAY))
    return in_words(value) if hides_the_day else text
