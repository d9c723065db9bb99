"""Turns numbers and tables into short text, for a report or a notebook."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array

# A column whose name begins with one of these holds proportions, which are shown as percentages.
_PROPORTION_PREFIXES = (
    "allowed",
    "already past",
    "approved",
    "can g",  # "can gain" and "can get past"
    "first",
    "helps alone",
    "hurts",
    "in cheapest",
    "in fallback",
    "in plan",
    "locked out",
    "probability",
    "proven",
    "reached",
    "share",
    "undecided",
    "worse off",
)
_BOUND_SUFFIXES = (" low", " high", " at most")  # of columns that are shown inside another's cells
_MOST_PLACES = 6  # decimal places; smaller numbers get an exponent
_DIGITS = 3  # significant digits that are shown of a computed number
_MOST_TYPED = 9  # significant digits; a number with no more than these is taken to have been typed


def rounded(value: float, most_typed: int = _MOST_TYPED) -> float:
    """Round a number for display, unless it is short enough for someone to have typed it.

    A longer number keeps three significant digits, or all of those before the decimal point.
    """
    as_typed = float(f"{value:.{most_typed}g}")
    if math.isclose(as_typed, value, rel_tol=1e-13):
        return as_typed
    whole_digits = len(f"{abs(value):.0f}")
    digits = max(_DIGITS, whole_digits)
    return float(f"{value:.{digits}g}")


def typical(value: float) -> float:
    """Round a computed number for display."""
    return rounded(value, _DIGITS)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its floats as short text.

    A column with `low` and `high` beside it reads "mean [low, high]". One with an `at most` reads
    as a range, wherever that is the larger.
    """
    shown = {}
    for name, values in table.items():
        if str(name).endswith(_BOUND_SUFFIXES):
            continue
        is_float = values.dtype.kind == "f"
        shown[name] = _column_as_text(table, name, values) if is_float else values.tolist()
    return pd.DataFrame(shown, index=table.index)


def _column_as_text(table: pd.DataFrame, name: Any, values: pd.Series) -> list[str]:
    is_proportion = str(name).startswith(_PROPORTION_PREFIXES) and not str(name).endswith(" ratio")
    columns = [column for column in (name, f"{name} low", f"{name} high") if column in table]
    numbers = np.column_stack([table[column].to_numpy(float) for column in columns])
    as_text = partial(_as_text, is_proportion, _places(numbers.ravel()))

    cells = [as_text(value) for value in values]
    if f"{name} low" in table:
        for row, (_, low, high) in enumerate(numbers):
            if not pd.isna(low):
                cells[row] += f" [{as_text(low)}, {as_text(high)}]"
    if f"{name} at most" in table:
        for row, (least, most) in enumerate(zip(values, table[f"{name} at most"], strict=True)):
            if most > least:
                cells[row] = f"{as_text(least)} to {as_text(most)}"
    return cells


def _places(values: Array) -> int:
    """The decimal places for a whole column: enough for three digits of its median value.

    It is fewer if fewer show every value exactly.
    """
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 0
    exponent = int(np.floor(np.log10(np.median(sizes))))
    most_places = max(0, _DIGITS - 1 - exponent)
    for places in range(most_places):
        if np.allclose(sizes.round(places), sizes, rtol=1e-9, atol=0):
            return places
    return most_places


def _as_text(is_proportion: bool, places: int, value: float) -> str:
    if np.isnan(value):
        return ""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    if is_proportion:
        return f"{value:z.1%}"
    would_round_to_zero = 0 < abs(value) < 10.0**-places / 2
    if places > _MOST_PLACES or would_round_to_zero:
        return f"{value:.3g}"
    return f"{value:z,.{places}f}"
