"""Names for what arrays hold, and the operations on arrays that NumPy lacks.

The library works on many people at once, in parallel arrays. The aliases below say what an array
holds. They do not change its type. An array has one dimension unless its shape is given.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Mask: TypeAlias = Array  # booleans
Positions: TypeAlias = Array  # indices into another array
Counts: TypeAlias = Array  # how many of something there are
Keys: TypeAlias = Array  # 64-bit hashes

States: TypeAlias = Array  # (states, state size): floats, as an MDP's functions take them
Scores: TypeAlias = Array  # the model's answers
Utilities: TypeAlias = Array  # scores, negated if lower is better, so that more is always better
Probabilities: TypeAlias = Array
Draws: TypeAlias = Array  # random numbers, uniform on [0, 1)
Costs: TypeAlias = Array  # floats, in the units of the user's budget
IntegerCosts: TypeAlias = Array  # costs or budgets as exact integers; see `engine/cost_units.py`
Units: TypeAlias = Array  # how many units of an action are taken

PersonIds: TypeAlias = Array  # positions in the group of people who are being advised
StateIds: TypeAlias = Array  # numbers that a `Graph` has given to states
NodeIds: TypeAlias = Array  # numbers that `Nodes` has given to (person, state, budget left)
ActionIds: TypeAlias = Array  # positions in `mdp.actions`
StepIds: TypeAlias = Array  # numbers that an `ActionSpace` has given to (action, units)

Record = TypeVar("Record", bound=tuple[Array, ...])

# An array that grows reserves this many times its size, up to these bytes, and at least twice it.
_RESERVE_FACTOR = 16
_MOST_RESERVED_BYTES = 2**27


def grown(array: Array, size: int, fill: float) -> Array:
    """`array` with at least `size` entries, of which the new ones are `fill`.

    The result is the start of a larger block, into which it can grow without being copied. The
    rest of the block is never written, so the system need not supply that memory.
    """
    if size <= len(array):
        return array
    size += size // 16  # so that small additions seldom come here
    block = array.base
    if not isinstance(block, np.ndarray) or block.shape[1:] != array.shape[1:] or len(block) < size:
        entry_bytes = max(1, array.itemsize * math.prod(array.shape[1:]))
        reserved = min(_RESERVE_FACTOR * size, _MOST_RESERVED_BYTES // entry_bytes)
        block = np.empty((max(2 * size, reserved), *array.shape[1:]), array.dtype)
        block[: len(array)] = array
    block[len(array) : size] = fill
    return block[:size]


def joined(records: Sequence[Record]) -> Record:
    """Concatenate named tuples of parallel arrays, field by field."""
    if len(records) == 1:
        return records[0]
    fields = zip(*records, strict=True)
    return type(records[0])(*map(np.concatenate, fields))


def first_of_each(values: Array) -> tuple[Array, Positions]:
    """Number the distinct values in order of appearance.

    Returns each value's number, and the position at which each number first appears.
    """
    numbers, uniques = pd.factorize(values)
    first = np.empty(len(uniques), np.intp)
    first[numbers[::-1]] = np.arange(len(values))[::-1]  # the last write wins
    return numbers, first


def first_positions(values: Array) -> Positions:
    """The position at which each distinct value first appears, in order."""
    _, first = first_of_each(values)
    return first


def starts_run(values: Array) -> Mask:
    """Whether each value differs from the one before it."""
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def distinct(numbers: Array) -> Array:
    """Each of these integers once, in order. It is several times quicker than `np.unique`."""
    if (numbers[1:] > numbers[:-1]).all():
        return numbers
    numbers = np.sort(numbers)
    return numbers[starts_run(numbers)]


def in_sorted_order(numbers: Array) -> tuple[Positions, Array]:
    """A position of each distinct number, smallest first, and each number's rank among those."""
    order = numbers.argsort()
    is_first = starts_run(numbers.take(order))
    ranks = np.empty(len(numbers), np.intp)
    ranks[order] = is_first.cumsum() - 1
    return order[is_first], ranks


def row_max(table: Array) -> Array:
    """The largest number in each row, ignoring NaN. Short rows reduce far quicker as columns."""
    return np.fmax.reduce(np.ascontiguousarray(table.T))


def rank_within(groups: Array) -> Counts:
    """0, 1, 2, ... within each run of equal values."""
    positions = np.arange(len(groups))
    return positions - np.maximum.accumulate(positions * starts_run(groups))


def in_batches(array: Array, size: int) -> list[Array]:
    """Consecutive parts of at most `size` entries. An empty array gives one empty part."""
    return np.split(array, range(size, len(array), size))
