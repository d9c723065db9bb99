"""Encodes a pandas column as floats, and decodes it back to exactly its own dtype.

States are arrays of floats, so every column that an action changes must pass through this.
"""

import threading
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask
from agency._util.checks import is_number
from agency._util.keys import as_category, is_dictionary

# What pandas adds to and compares, though floats cannot stand for it exactly.
_QUANTITIES = {"datetime64", "datetime", "date", "period", "timedelta64", "timedelta", "decimal"}
_LARGEST_EXACT_INTEGER = 2**53 - 1  # floats count exactly up to here


class Lock(threading.Condition):
    """Lets threads number new values one at a time. A copy for another process starts afresh."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


class Column:
    """The encoding of one column, which is learnt from a sample of it.

    A number stands for itself, and a missing value is NaN. Any other value is encoded as its
    *code*, which is its position in `levels`. Categories and booleans have fixed levels. Other
    columns, such as text and dates, gain a level for each new value.

    Attributes
    ----------
    is_number : bool
        It holds integers or floats.
    is_category : bool
        It is a pandas category, or an Arrow dictionary.
    is_ordered : bool
        Its encoded values can be compared and added to: it is a number or an ordered category.
    is_quantity : bool
        It holds dates, durations or Decimals, which must be decoded to be compared or added to.
    is_whole : bool
        Its encoded values are whole numbers, as they are for everything but floats.
    is_single : bool
        It holds floats of 32 bits or fewer.
    can_be_missing : bool
        Its dtype can hold a missing value.
    low, high : float
        The range of encoded values that its dtype can hold.
    cannot_overflow : bool
        It is a number whose range is too wide for any plan to leave.
    """

    def __init__(self, sample: pd.Series) -> None:
        self._dictionary_dtype = sample.dtype if is_dictionary(sample.dtype) else None
        sample = as_category(sample)
        self.dtype: Any = sample.dtype
        self.is_number = self.dtype.kind in "iuf"
        self.is_category = isinstance(self.dtype, pd.CategoricalDtype)
        self.is_ordered = self.is_number or (self.is_category and self.dtype.ordered)
        self.is_whole = self.dtype.kind != "f"
        stored_as = getattr(self.dtype, "numpy_dtype", self.dtype.type)
        self.is_single = not self.is_whole and np.dtype(stored_as).itemsize < 8
        self.can_be_missing = not (isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu")

        self.levels: pd.Index = pd.Index([])
        self.low = -np.inf
        self.high = np.inf
        if self.is_category:
            self.levels = self.dtype.categories
            self.low = 0
            self.high = len(self.levels) - 1
        elif self.dtype.kind == "b":
            self.levels = pd.Index([False, True], dtype=self.dtype)
        elif not self.is_number:
            self.levels = pd.Index(sample.dropna().unique(), dtype=self.dtype)
        elif self.is_whole:
            limits = np.iinfo(stored_as)
            self.low = max(limits.min, -_LARGEST_EXACT_INTEGER)
            self.high = min(limits.max, _LARGEST_EXACT_INTEGER)
        self.cannot_overflow = self.is_number and min(-self.low, self.high) > 2**52

        # An encoder may tell None from NaN, so an object column keeps its kind of missing value.
        self._missing_value = None
        if self.dtype == object:
            self._missing_value = next(iter(sample[sample.isna()]), np.nan)
        self._lock = Lock()
        self._level_type = pd.api.types.infer_dtype(self.levels)
        self.is_quantity = not self.is_category and self._level_type in _QUANTITIES

    @cached_property
    def codes(self) -> dict[Any, int]:
        """Each level's code. An Index would not find True under 1, though the two are equal."""
        return {level: code for code, level in enumerate(self.levels)}

    def constant(self, value: Any) -> Any:
        """A value from an action or a bound, as this column means it."""
        if self.is_quantity and self._level_type == "decimal" and is_number(value):
            return Decimal(str(value))
        if self.is_number and isinstance(value, np.float32):
            return float(str(value))  # float32's 0.1 means 0.1
        if self.is_number and isinstance(value, Real | np.bool_ | Decimal):
            return float(value)
        return value

    def encode(self, values: Any) -> Array:
        """The float that stands for each of these values."""
        values = as_category(pd.Series(values))
        if self.is_number:
            return values.to_numpy(float, na_value=np.nan)
        if self.is_category and values.dtype is self.dtype:
            return np.where(values.array.codes < 0, np.nan, values.array.codes).astype(float)
        positions, distinct = pd.factorize(values)
        if self.is_category or self.dtype.kind == "b":
            codes = [self._fixed_code(value) for value in distinct]
        else:
            codes = self._growing_codes(distinct)
        return np.array([*codes, np.nan])[positions]  # a missing value has the position -1

    def _fixed_code(self, value: Any) -> int:
        # The Index also finds a date by its text, and an interval by a number inside it.
        code = self.codes[value] if value in self.codes else self.levels.get_indexer([value])[0]
        if code < 0:
            raise ValueError(f"{value!r} is not one of {list(self.levels)}.")
        return code

    def _growing_codes(self, distinct: pd.Index) -> list[int]:
        """The codes of these values, of which any new ones become levels."""
        if len(distinct) and distinct.dtype.kind in "biuf" and self.dtype.kind in "mM":
            raise ValueError(f"a {self.dtype} column cannot hold the number {distinct[0]}.")
        values = distinct.astype(self.dtype).tolist()
        with self._lock:
            unseen = list(dict.fromkeys(value for value in values if value not in self.codes))
            if unseen:
                start = len(self.levels)
                self.levels = self.levels.append(pd.Index(unseen, dtype=self.dtype))
                self.codes.update({value: code for code, value in enumerate(unseen, start)})
            return [self.codes[value] for value in values]

    def is_below(self, first: Any, second: Any) -> Mask:
        """Compare encoded values. A missing value is neither below nor above anything."""
        if self.is_ordered:
            return first < second
        first, second = map(self.decode, np.broadcast_arrays(first, second))
        return (first < second).to_numpy(bool, na_value=False)

    def decode(self, numbers: Array) -> pd.Series:
        """The values that these floats stand for, in the column's dtype."""
        if self.is_number:
            if isinstance(self.dtype, np.dtype):
                return pd.Series(numbers.astype(self.dtype), copy=False)
            return pd.Series(numbers).astype(self.dtype)
        codes = np.fmax(numbers, -1).astype(int)  # -1 for a missing value
        if self.is_category:
            levels = pd.Series(pd.Categorical.from_codes(codes, dtype=self.dtype, validate=False))
            if self._dictionary_dtype is None:
                return levels
            return levels.astype(self._dictionary_dtype)
        values = self.levels.array.take(codes, allow_fill=bool((codes < 0).any()))
        if self.dtype == object:
            missing = np.array(self._missing_value, object)
            values = np.where(codes < 0, missing, np.asarray(values, object))
        return pd.Series(values, dtype=self.dtype)


def same_values_as(dtype: Any, values: pd.Series) -> pd.Series:
    """`values` in the table's own dtype, or an error if that would change any of them."""
    try:
        if isinstance(dtype, pd.CategoricalDtype):
            codes = dtype.categories.get_indexer(values)
            cast = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
        else:
            cast = values.astype(dtype)
        is_float = dtype.kind == values.dtype.kind == "f"  # which may lose precision
        is_equal = is_float or cast.dropna().tolist() == values.dropna().tolist()
        is_lossless = is_equal and cast.isna().equals(values.isna())
    except (TypeError, ValueError):
        is_lossless = False
    if not is_lossless:
        raise ValueError(
            f"Column {values.name!r} has values that its dtype in from_table, "
            f"{dtype!r:.120}, cannot hold."
        )
    return cast
