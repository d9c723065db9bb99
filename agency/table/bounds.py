"""The `bounds` of `from_table`, which forbid an action to carry a column out of its range."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask
from agency._util.checks import shown, unknown
from agency._util.columns import Column
from agency.mdp import Bounds
from agency.table.states import TableStates

_FLOAT64_ERROR = 1e-14  # the relative rounding error of a user's function, in float64
_FLOAT32_ERROR = 1e-6  # the same in float32


class ColumnBounds:
    """Each bounded column's range. All values here are encoded as floats, as in a state."""

    def __init__(self, bounds: Bounds, people: pd.DataFrame, table: TableStates) -> None:
        self.derived_columns = {
            name: Column(people[name]) for name in table.derived.formulas if name in bounds
        }
        columns = table.changed_columns | self.derived_columns
        self._ranges = {
            name: _encoded_range(name, bounds[name], people, columns) for name in bounds
        }

    def __contains__(self, name: Any) -> bool:
        return name in self._ranges

    def forbids(self, name: Any, column: Column, old: Array, new: Array) -> Mask:
        """Whether each move from `old` to `new` ends beyond a bound, and further than it began."""
        low, high = self._ranges[name]
        was_missing = np.isnan(old)
        is_too_low = column.is_below(new, low) & (column.is_below(new, old) | was_missing)
        is_too_high = column.is_below(high, new) & (column.is_below(old, new) | was_missing)
        return is_too_low | is_too_high

    def snap(self, name: Any, values: Array, tolerance: Array | float) -> Array:
        """Move values that miss a bound only through rounding onto it, in place."""
        for bound in self._ranges.get(name, ()):
            if np.isfinite(bound):
                values[np.abs(values - bound) < tolerance] = bound
        return values


def rounding_error(column: Column, values: Array) -> Array:
    """How far a function's results of this size may be out, given the column's precision."""
    size = np.nan_to_num(abs(values), posinf=0)
    if not column.is_single:
        return size * _FLOAT64_ERROR
    # Never more than 1, as long as float32 can still tell whole numbers apart.
    largest_error = np.maximum(1, np.spacing(size.astype("f4")))
    return np.minimum(size * _FLOAT32_ERROR, largest_error)


def _encoded_range(
    name: Any, pair: Any, people: pd.DataFrame, columns: Mapping[Any, Column]
) -> tuple[float, float]:
    """Check a user's (low, high), and encode it. An end that has no bound is NaN."""
    if name not in people:
        raise ValueError(f"bounds: {unknown('column', name, people)}")
    column = columns.get(name) or Column(people[name])
    try:
        if not (column.is_ordered or column.is_quantity):
            raise ValueError("only numbers, dates and ordered categories have bounds")
        if any(map(np.ndim, pair)):
            raise ValueError("each bound is one value, for everyone")
        low, high = (column.encode([column.constant(end)]) for end in pair)
        if column.is_below(high, low):
            raise ValueError("low is above high")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"bounds[{name!r}] must be (low, high), not {shown(pair)}: {error}"
        ) from None
    return low[0], high[0]
