"""Formats the value that a letter tells a person to reach.

A cheapest plan ends just above the threshold, so a target that is rounded to the nearest digit is
often back below it. A target is therefore shown in full, or else rounded away from the start.
"""

import datetime
import math
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from agency._util.wording import in_words

_NUMBER_FORMAT = re.compile(r"(?P<layout>.*?)(?:\.(?P<precision>\d+))?(?P<kind>[eEfFgGn%]?)", re.S)
_DEFAULT_PRECISION = 6  # Python's
_FLOAT_DIGITS = 15  # any further digits are rounding error
_DAY = datetime.timedelta(days=1)


class _Format(NamedTuple):
    """The parts of a format such as ">8,.2f"."""

    layout: str  # ">8,"
    precision: int  # 2
    kind: str  # "f"

    def last_place(self, number: Decimal) -> int:
        """The power of ten of the last digit that is shown of this number."""
        if self.kind in ("f", "F"):
            return -self.precision
        if self.kind == "%":
            return -self.precision - 2
        digits = self.precision + 1 if self.kind in ("e", "E") else max(self.precision, 1)
        return number.adjusted() - digits + 1


def in_full(value: Any, format_spec: str) -> str:
    """`format(value, format_spec)`, with as many more digits as it takes to give that value.

    >>> in_full(0.2969, ".0%"), in_full(0.3, ".0%")
    ('29.69%', '30%')
    """
    if isinstance(value, datetime.date):
        return _date_in_full(value, format_spec)
    number_format = _parsed(format_spec)
    if number_format is None or not _is_finite_number(value):
        return format(value, format_spec)
    number = _as_decimal(value)
    hidden_digits = number_format.last_place(number) - int(number.as_tuple().exponent)
    layout, precision, kind = number_format
    shown = float(number) if isinstance(value, np.floating) else value
    return format(shown, f"{layout}.{precision + max(hidden_digits, 0)}{kind}")


def rounded_away(start: Any, value: Any, format_spec: str) -> float:
    """The nearest number to `value`, on the far side from `start`, that the format shows exactly.

    It is NaN if the format shows `value` itself, or if there is no such direction.

    >>> rounded_away(0.6, 0.2969, ".0%"), rounded_away(0.1, 0.2901, ".0%")
    (0.29, 0.3)
    """
    number_format = _parsed(format_spec)
    if number_format is None or not (_is_finite_number(start) and _is_finite_number(value)):
        return np.nan
    number = _as_decimal(value)
    last_place = number_format.last_place(number)
    if start == value or last_place <= int(number.as_tuple().exponent):
        return np.nan
    direction = ROUND_CEILING if value > start else ROUND_FLOOR
    return float(number.quantize(Decimal(1).scaleb(last_place), direction)) + 0.0  # never -0.0


@lru_cache
def _parsed(format_spec: str) -> _Format | None:
    """None for a format that rounds nothing, such as "," or "d"."""
    match = _NUMBER_FORMAT.fullmatch(format_spec)
    if match is None or (match["precision"] is None and match["kind"] in ("", "n")):
        return None
    return _Format(match["layout"], int(match["precision"] or _DEFAULT_PRECISION), match["kind"])


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, float | Real | Decimal) and math.isfinite(value)


def _as_decimal(value: Any) -> Decimal:
    """Without trailing zeros. A float32's 0.1 means 0.1."""
    text = f"{value:.{_FLOAT_DIGITS}g}" if isinstance(value, float | bool) else str(value)
    return Decimal(text).normalize()


def _date_in_full(date: datetime.date, format_spec: str) -> str:
    """Someone who is told only the month would not know to wait until the 17th."""
    text = format(date, format_spec)
    hides_the_day = text in (format(date - _DAY, format_spec), format(date + _DAY, format_spec))
    return in_words(date) if hides_the_day else text
