"""A pandas column as floats, and back to exactly its own dtype."""

from typing import Any

import numpy as np
import pandas as pd

from agency._keys import Array


class Column:
    """Numbers stand for themselves, other values for their place in `levels`. Missing is NaN."""

    def __init__(self, sample: pd.Series) -> None:
        self.dtype: Any = sample.dtype
        self.is_number = self.dtype.kind in "iuf"
        self.is_category = isinstance(self.dtype, pd.CategoricalDtype)
        self.is_ordered = self.is_number or (self.is_category and self.dtype.ordered)
        self.is_whole = self.dtype.kind != "f"
        self.levels: pd.Index = pd.Index([])
        self.low, self.high = -np.inf, np.inf
        if self.is_category:
            self.levels = self.dtype.categories
            self.low, self.high = 0, len(self.levels) - 1
        elif self.dtype.kind == "b":
            self.levels = pd.Index([False, True])
        elif not self.is_number:
            self.levels = pd.Index(sample.dropna().unique(), dtype=self.dtype)
        elif self.is_whole:
            limits = np.iinfo(getattr(self.dtype, "numpy_dtype", self.dtype))
            self.low, self.high = max(limits.min, -(2**53)), min(limits.max, 2**53)

    def encode(self, values: Any) -> Array:
        values = pd.Series(values)
        if self.is_number:
            return values.to_numpy(float, na_value=np.nan)
        codes = self.levels.get_indexer(pd.Index(values))
        unseen = (codes < 0) & values.notna().to_numpy()
        if unseen.any():
            if self.is_category or self.dtype.kind == "b":
                raise ValueError(
                    f"{values[unseen].tolist()[0]!r} is not one of {list(self.levels)}."
                )
            self.levels = self.levels.append(pd.Index(values[unseen].unique(), dtype=self.dtype))
            return self.encode(values)
        return np.where(codes < 0, np.nan, codes)

    def decode(self, numbers: Array) -> pd.Series:
        if self.is_number:
            if isinstance(self.dtype, np.dtype):
                return pd.Series(numbers.astype(self.dtype), copy=False)
            return pd.Series(numbers).astype(self.dtype)
        codes = np.fmax(numbers, -1).astype(int)
        if self.is_category:
            return pd.Series(pd.Categorical.from_codes(codes, dtype=self.dtype, validate=False))
        levels = pd.Series(self.levels, dtype=self.dtype).array
        return pd.Series(levels.take(codes, allow_fill=bool((codes < 0).any())), dtype=self.dtype)
