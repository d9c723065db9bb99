"""What an action's functions are given."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import unknown

_WIDEST = {np.dtype: "int64", pd.ArrowDtype: "int64[pyarrow]", object: "Int64"}


class Rows:
    """A DataFrame that builds only the columns that are read, and notes their names in `read`."""

    def __init__(
        self, column: Callable[[Any], pd.Series], names: list[Any], length: int, read: set[Any]
    ) -> None:
        self._column, self._names, self._length, self._read = column, names, length, read

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, list):
            return pd.DataFrame({own: self[own] for own in name}, copy=False)
        if name not in self._names:
            raise KeyError(unknown("column", name, self._names))
        self._read.add(name)
        return _widened(self._column(name))

    def __getattr__(self, name: str) -> Any:
        if name in ("index", "shape"):  # these read no column
            return pd.RangeIndex(len(self)) if name == "index" else (len(self), len(self._names))
        if hasattr(pd.DataFrame, name):
            return getattr(self[self._names], name)
        return self[name]


def _widened(values: pd.Series) -> pd.Series:
    """Small or unsigned integers would wrap around in a formula, as in 200 * 200 or 3 - 5."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _Levels(values, copy=False)
    if values.dtype == np.int64:
        return values
    if values.dtype.kind not in "iu" or (values.dtype.kind == "u" and (values >= 2**63).any()):
        return values
    return values.astype(next(to for kind, to in _WIDEST.items() if isinstance(values.dtype, kind)))


class _WideCodes(pd.Series.cat):
    @property
    def codes(self) -> pd.Series:
        return super().codes.astype("int64")


class _Levels(pd.Series):
    """A category. pandas keeps its codes in the smallest integer that holds them."""

    cat = property(_WideCodes)


def as_numbers(answer: Any) -> Array:
    values = pd.Series(answer if np.ndim(answer) else [answer])
    return values.astype("Float64").to_numpy(float, na_value=np.nan)
