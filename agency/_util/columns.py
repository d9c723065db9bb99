"""A pandas column as floats, and back to exactly its own dtype."""

import threading
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import is_number
from agency._util.keys import as_category, is_dictionary

# What pandas adds to and compares, though floats cannot stand for it exactly.
_QUANTITIES = {"datetime64", "datetime", "date", "period", "timedelta64", "timedelta", "decimal"}


class Lock(threading.Condition):
    """Lets threads number new values one at a time. A copy for another process starts afresh."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


class Column:
    """Numbers stand for themselves, other values for their place in `levels`. Missing is NaN."""

    def __init__(self, sample: pd.Series) -> None:
        self._dictionary = sample.dtype if is_dictionary(sample.dtype) else None
        sample = as_category(sample)
        self.dtype: Any = sample.dtype
        self.is_number = self.dtype.kind in "iuf"
        self.is_category = isinstance(self.dtype, pd.CategoricalDtype)
        self.is_ordered = self.is_number or (self.is_category and self.dtype.ordered)
        self.is_whole = self.dtype.kind != "f"
        stored_as = getattr(self.dtype, "numpy_dtype", self.dtype.type)
        self.is_single = not self.is_whole and np.dtype(stored_as).itemsize < 8
        self.holds_gaps = not (isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu")
        self.levels: pd.Index = pd.Index([])
        self.low, self.high = -np.inf, np.inf
        if self.is_category:
            self.levels = self.dtype.categories
            self.low, self.high = 0, len(self.levels) - 1
        elif self.dtype.kind == "b":
            self.levels = pd.Index([False, True], dtype=self.dtype)
        elif not self.is_number:
            self.levels = pd.Index(sample.dropna().unique(), dtype=self.dtype)
        elif self.is_whole:
            limits = np.iinfo(stored_as)
            self.low, self.high = max(limits.min, 1 - 2**53), min(limits.max, 2**53 - 1)
        self.is_wide = self.is_number and min(-self.low, self.high) > 2**52  # no plan fills it
        # An encoder may tell None from NaN, so an object column keeps its own kind of gap.
        self._gap = next(iter(sample[sample.isna()]), np.nan) if self.dtype == object else None
        self._lock = Lock()
        self._holds = pd.api.types.infer_dtype(self.levels)
        self.is_quantity = not self.is_category and self._holds in _QUANTITIES

    @cached_property
    def codes(self) -> dict[Any, int]:
        """Each level's place. An Index would not find True under 1, though the two are equal."""
        return {level: code for code, level in enumerate(self.levels)}

    def constant(self, value: Any) -> Any:
        """A value from an action or a bound, as this column means it."""
        if self.is_quantity and self._holds == "decimal" and is_number(value):
            return Decimal(str(value))
        if self.is_number and isinstance(value, np.float32):
            return float(str(value))  # float32's 0.1 means 0.1
        if self.is_number and isinstance(value, Real | np.bool_ | Decimal):
            return float(value)
        return value

    def encode(self, values: Any) -> Array:
        values = as_category(pd.Series(values))
        if self.is_number:
            return values.to_numpy(float, na_value=np.nan)
        if self.is_category and values.dtype is self.dtype:
            return np.where(values.array.codes < 0, np.nan, values.array.codes).astype(float)
        places, distinct = pd.factorize(values)
        if self.is_category or self.dtype.kind == "b":
            codes = [self._listed_code(value) for value in distinct]
        else:
            codes = self._growing_codes(distinct)
        return np.array([*codes, np.nan])[places]

    def _listed_code(self, value: Any) -> int:
        # The Index also finds a date by its text, and an interval by a number inside it.
        code = self.codes[value] if value in self.codes else self.levels.get_indexer([value])[0]
        if code < 0:
            raise ValueError(f"{value!r} is not one of {list(self.levels)}.")
        return code

    def _growing_codes(self, distinct: pd.Index) -> list[int]:
        if len(distinct) and distinct.dtype.kind in "biuf" and self.dtype.kind in "mM":
            raise ValueError(f"a {self.dtype} column cannot hold the number {distinct[0]}.")
        values = distinct.astype(self.dtype).tolist()
        with self._lock:
            if unseen := list(dict.fromkeys(value for value in values if value not in self.codes)):
                start = len(self.levels)
                self.levels = self.levels.append(pd.Index(unseen, dtype=self.dtype))
                self.codes.update({value: code for code, value in enumerate(unseen, start)})
            return [self.codes[value] for value in values]

    def is_below(self, first: Any, second: Any) -> Array:
        """Compares encoded values. A gap is neither below nor above anything."""
        if self.is_ordered:
            return first < second
        first, second = map(self.decode, np.broadcast_arrays(first, second))
        return (first < second).to_numpy(bool, na_value=False)

    def decode(self, numbers: Array) -> pd.Series:
        if self.is_number:
            if isinstance(self.dtype, np.dtype):
                return pd.Series(numbers.astype(self.dtype), copy=False)
            return pd.Series(numbers).astype(self.dtype)
        codes = np.fmax(numbers, -1).astype(int)
        if self.is_category:
            levels = pd.Series(pd.Categorical.from_codes(codes, dtype=self.dtype, validate=False))
            return levels if self._dictionary is None else levels.astype(self._dictionary)
        values = self.levels.array.take(codes, allow_fill=bool((codes < 0).any()))
        if self.dtype == object:
            values = np.where(codes < 0, np.array(self._gap, object), np.asarray(values, object))
        return pd.Series(values, dtype=self.dtype)


def same_values_as(dtype: Any, values: pd.Series) -> pd.Series:
    """`values` in the table's own dtype, provided that no value changes."""
    try:
        if isinstance(dtype, pd.CategoricalDtype):
            codes = dtype.categories.get_indexer(values)
            cast = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
        else:
            cast = values.astype(dtype)
        is_float = dtype.kind == values.dtype.kind == "f"
        is_equal = is_float or cast.dropna().tolist() == values.dropna().tolist()
        kept = is_equal and cast.isna().equals(values.isna())
    except (TypeError, ValueError):
        kept = False
    if not kept:
        raise ValueError(
            f"Column {values.name!r} has values that its dtype in from_table, "
            f"{dtype!r:.120}, cannot hold."
        )
    return cast
