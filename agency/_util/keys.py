"""64-bit keys for states and rows, and random numbers that are drawn from keys.

Two things with one key are treated as one. Among ten million states, the chance that
any two collide is about three in a million.
"""

from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any

import joblib
import numpy as np
import pandas as pd

from agency._util.arrays import Array, Draws, Keys, States, first_of_each

# Cells that `repr` shows in full. A subclass of a built-in type may show less, so it is left out.
_PLAIN_TYPES = {str, bytes, int, float, bool, Decimal, type(None), type(pd.NA)}
_PLAIN_FAMILIES = (np.generic, date, time, timedelta, pd.Period, pd.Interval, Enum)
_FEW_LEVELS = 100  # reading this many costs less than finding out which are used
_KEPT_ALIVE: dict[int, Any] = {}  # cells known only by their address, which must not be reused

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_CACHED_CELLS = 30_000  # hashed at once, so that they stay in the processor's cache
_SHIFTS = np.uint64(32), np.uint64(29)


def mix(*parts: Array | int) -> Keys:
    """Combine integers or integer arrays, element by element, into well-spread keys."""
    key = np.zeros(1, np.uint64)
    for part in parts:
        key = (key + _GOLDEN) + _as_unsigned(part)
        key *= _MULTIPLIERS[0]
        key = _scrambled(key, _MULTIPLIERS[1])
    return key


def salted(keys: Keys, numbers: Array) -> Keys:
    """A key for each pair of a well-spread key and an integer. It is far quicker than `mix`."""
    return keys + _as_unsigned(numbers) * _GOLDEN


def _as_unsigned(numbers: Array | int) -> Array:
    numbers = np.asarray(numbers)
    if numbers.dtype == np.int64:
        return numbers.view(np.uint64)
    return numbers.astype(np.uint64, copy=False)


def _scrambled(keys: Keys, multiplier: np.uint64 = _MULTIPLIERS[0]) -> Keys:
    """Each bit is spread over the whole key. `keys` is overwritten."""
    keys ^= keys >> _SHIFTS[0]
    keys *= multiplier
    keys ^= keys >> _SHIFTS[1]
    return keys


@lru_cache
def _column_keys(count: int) -> Keys:
    return mix(np.arange(count))


def uniform(keys: Keys, count: int) -> Draws:
    """`count` numbers in [0, 1) for each key, whatever else is in the batch: (keys, count)."""
    bits = mix(_column_keys(count)[:, None] ^ keys)  # NumPy is quicker with the long axis last
    return ((bits >> np.uint64(11)).view(np.int64) * 2.0**-53).T


def state_keys(states: States) -> Keys:
    """Each key is a sum with a term for each column, which `effects.py` relies on."""
    weights = _column_keys(states.shape[1]) | np.uint64(1)
    keys = np.empty(len(states), np.uint64)
    size = max(1, _CACHED_CELLS // max(1, len(weights)))
    for start in range(0, len(states), size):
        block = states[start : start + size] + 0.0  # adding zero turns -0.0 into 0.0
        np.einsum(
            "ij,j", _scrambled(block.view(np.uint64)), weights, out=keys[start : start + size]
        )
    return keys


def as_category(values: pd.Series) -> pd.Series:
    """An Arrow dictionary as pandas' own category. Any other column is left as it is."""
    if not is_dictionary(values.dtype):
        return values
    return values.array.__arrow_array__().to_pandas().set_axis(values.index).rename(values.name)


def is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type")


def row_keys(rows: pd.DataFrame) -> Keys:
    """A key for each row's cells. People's random draws come from it, so it must stay as it is."""
    key = np.zeros(len(rows), np.uint64)
    for _, column in rows.items():
        column = as_category(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            if len(column.dtype.categories) > _FEW_LEVELS:
                column = column.cat.remove_unused_categories()
            bits = _cell_keys(column.dtype.categories, column.array.codes)
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            bits = column.to_numpy("f8" if column.dtype.kind == "f" else "i8").view(np.uint64)
        elif column.dtype == object:
            cells = column.to_numpy()  # a person's states share their cells, so read each once
            codes, first = first_of_each(np.fromiter(map(id, cells), np.uint64, len(cells)))
            bits = _cell_keys(cells[first], codes)
        else:
            bits = pd.util.hash_pandas_object(column, index=False).to_numpy()
        key ^= bits
        key = _scrambled(key) + _GOLDEN
    return mix(key)


def _cell_keys(cells: Any, codes: Array) -> Keys:
    """The keys of `cells[codes]`, where a code of -1 is a missing value."""
    texts = np.array([*map(_full_text, cells), ""], dtype=object)
    return pd.util.hash_array(texts, categorize=False)[codes]


def _full_text(cell: Any) -> str:
    """Text that no different cell has. `repr` alone shortens arrays, and hides attributes."""
    if type(cell) in _PLAIN_TYPES or isinstance(cell, _PLAIN_FAMILIES):
        return repr(cell)
    if type(cell) in (list, tuple) and _PLAIN_TYPES.issuperset(map(type, cell)):
        return repr(cell)
    try:
        return f"{cell!r} {joblib.hash(cell, coerce_mmap=True)}"
    except Exception:  # a cell that cannot be pickled may raise anything
        _KEPT_ALIVE[id(cell)] = cell
        return f"object at {id(cell)}"
