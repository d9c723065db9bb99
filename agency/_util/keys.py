"""64-bit keys for states and rows, a batched hash table over them, and keyed random numbers.

Two things with one key are treated as one. Among ten million states, the chance that
any two collide is about three in a million.
"""

from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, TypeVar

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]
Record = TypeVar("Record", bound=tuple[Array, ...])

# Cells that `repr` shows in full. A subclass of a built-in type may show less, so it is left out.
_PLAIN_TYPES = {str, bytes, int, float, bool, Decimal, type(None), type(pd.NA)}
_PLAIN_FAMILIES = (np.generic, date, time, timedelta, pd.Period, pd.Interval, Enum)
_FEW_LEVELS = 100  # reading this many costs less than finding out which are used
_KEPT_ALIVE: dict[int, Any] = {}  # cells known only by their address, which must not be reused


def mix(*parts: Array | int) -> Array:
    """Combine integers or integer arrays, element by element, into well-spread keys."""
    key = np.zeros(1, np.uint64)
    for part in parts:
        key = key + np.asarray(part).astype(np.uint64, copy=False) + np.uint64(0x9E3779B97F4A7C15)
        key = _scrambled(key * np.uint64(0xBF58476D1CE4E5B9), 0x94D049BB133111EB)
    return key


def _scrambled(keys: Array, multiplier: int = 0xBF58476D1CE4E5B9) -> Array:
    """Each bit is spread over the whole key. `keys` is overwritten."""
    keys ^= keys >> np.uint64(32)
    keys *= np.uint64(multiplier)
    keys ^= keys >> np.uint64(29)
    return keys


def uniform(keys: Array, count: int) -> Array:
    """`count` numbers in [0, 1) for each key, whatever else is in the batch: (keys, count)."""
    return (mix(keys[:, None] ^ mix(np.arange(count))) >> np.uint64(11)).view(np.int64) * 2.0**-53


def state_keys(states: Array) -> Array:
    bits = (states + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    return _scrambled(bits) @ (mix(np.arange(states.shape[1])) | np.uint64(1))


def as_category(values: pd.Series) -> pd.Series:
    """An Arrow dictionary as pandas' own category. Any other column is left as it is."""
    if not is_dictionary(values.dtype):
        return values
    return values.array.__arrow_array__().to_pandas().set_axis(values.index).rename(values.name)


def is_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type")


def row_keys(rows: pd.DataFrame) -> Array:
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
        key = _scrambled(key ^ bits) + np.uint64(0x9E3779B97F4A7C15)
    return mix(key)


def _cell_keys(cells: Any, codes: Array) -> Array:
    """The keys of `cells[codes]`, where a code of -1 is a gap."""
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


def grown(array: Array, size: int, fill: float) -> Array:
    """`array` with room for at least `size` entries; it doubles, so growth is amortised."""
    if size <= len(array):
        return array
    larger = np.full((max(size, 2 * len(array)), *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger


def joined(records: Sequence[Record]) -> Record:
    """Named tuples of parallel arrays, end to end."""
    return type(records[0])(*map(np.concatenate, zip(*records, strict=True)))


def first_of_each(keys: Array) -> tuple[Array, Array]:
    """Number the distinct keys by first appearance: each key's number, each number's position."""
    codes, uniques = pd.factorize(keys)
    first = np.empty(len(uniques), np.intp)
    first[codes[::-1]] = np.arange(len(keys))[::-1]
    return codes, first


def distinct(numbers: Array) -> Array:
    """Each of these numbers, which are at least 0, once and in order. Quicker than hashing them."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


def row_max(table: Array) -> Array:
    """The largest number in each row, ignoring NaN. Short rows reduce far quicker as columns."""
    return np.fmax.reduce(np.ascontiguousarray(table.T))


def rank_within(groups: Array) -> Array:
    """0, 1, 2, ... within each run of equal values in a sorted array."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


class KeyTable:
    """Numbers keys 0, 1, 2, ... as they first appear. Open addressing, a whole batch at a time."""

    def __init__(self) -> None:
        self.size = 0
        self._keys = np.zeros(1024, np.uint64)
        self._slots = np.full(4096, -1, np.int32)

    def _home(self, keys: Array) -> Array:
        return (keys >> np.uint64(65 - len(self._slots).bit_length())).view(np.int64)

    def find(self, keys: Array) -> Array:
        """Each key's number, or -1."""
        slot = self._home(keys)
        found = self._slots.take(slot).astype(np.intp)
        todo = np.flatnonzero((found >= 0) & (self._keys.take(found) != keys))
        slot = slot[todo]
        while len(todo):
            slot = (slot + 1) & (len(self._slots) - 1)
            found[todo] = held = self._slots.take(slot)
            clash = np.flatnonzero((held >= 0) & (self._keys.take(held) != keys[todo]))
            todo, slot = todo[clash], slot[clash]
        return found

    def add(self, keys: Array) -> tuple[Array, Array]:
        """Each key's number, and the positions in `keys` of those that are new."""
        found = self.find(keys)
        missing = np.flatnonzero(found < 0)
        if not len(missing):
            return found, missing
        codes, first = first_of_each(keys[missing])
        found[missing] = self.size + codes
        start, self.size = self.size, self.size + len(first)
        self._keys = grown(self._keys, self.size, 0)
        self._keys[start : self.size] = keys[missing[first]]
        if 3 * self.size > len(self._slots):
            self._slots, start = np.full(8 << self.size.bit_length() - 1, -1, np.int32), 0
        todo, slot = np.arange(start, self.size), self._home(self._keys[start : self.size])
        while len(todo):
            held = self._slots.take(slot)
            self._slots[slot] = np.where(held < 0, todo, held)
            lost = np.flatnonzero(self._slots.take(slot) != todo)
            todo, slot = todo[lost], (slot[lost] + 1) & (len(self._slots) - 1)
        return found, missing[first]
