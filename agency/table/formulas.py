"""The argument of a user's formula, such as the `s` in `when=lambda s: s["debt"] > 0`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import unknown


class Rows:
    """Acts like a DataFrame, but builds only the columns that are read.

    `build_column(name)` gives any of the columns `names`. Each name that is read is added to
    `columns_read`, which is how the library learns what a formula depends on.
    """

    def __init__(
        self,
        build_column: Callable[[Any], pd.Series],
        names: list[Any],
        length: int,
        columns_read: set[Any],
    ) -> None:
        self._build_column = build_column
        self._names = names
        self._length = length
        self._columns_read = columns_read

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, list):
            return pd.DataFrame({name: self[name] for name in key}, copy=False)
        if key not in self._names:
            raise KeyError(unknown("column", key, self._names))
        self._columns_read.add(key)
        return _widened(self._build_column(key))

    def __getattr__(self, name: str) -> Any:
        if name == "index":
            return pd.RangeIndex(len(self))
        if name == "shape":
            return len(self), len(self._names)
        if hasattr(pd.DataFrame, name):  # any other attribute of a DataFrame reads every column
            return getattr(self[self._names], name)
        return self[name]


def as_numbers(answer: Any) -> Array:
    """A formula's answer, which is one value or a column, as floats with NaN for missing values."""
    values = pd.Series(answer if np.ndim(answer) else [answer])
    return values.astype("Float64").to_numpy(float, na_value=np.nan)


def _widened(values: pd.Series) -> pd.Series:
    """Integers as 64-bit ones. Small or unsigned ones would wrap around in 200 * 200 or 3 - 5."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _CategoryWithWideCodes(values, copy=False)
    if dtype == np.int64 or dtype.kind not in "iu":
        return values
    if dtype.kind == "u" and (values >= 2**63).any():  # too large for int64
        return values
    if isinstance(dtype, np.dtype):
        return values.astype("int64")
    if isinstance(dtype, pd.ArrowDtype):
        return values.astype("int64[pyarrow]")
    return values.astype("Int64")


class _WideCodes(pd.Series.cat):
    @property
    def codes(self) -> pd.Series:
        return super().codes.astype("int64")


class _CategoryWithWideCodes(pd.Series):
    """A category whose `.cat.codes` are int64. pandas uses the smallest integer that holds them."""

    cat = property(_WideCodes)
