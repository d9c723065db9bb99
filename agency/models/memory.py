"""The scores that a `BlackBox` keeps in memory, by the keys of their rows."""

import numpy as np

from agency._util.arrays import Keys, Positions, Scores, grown
from agency._util.key_table import KeyTable

_MOST_REMEMBERED = 8_000_000  # rows, at about 50 bytes each

# Where the last three bits of a float32 stand once it has been converted to a float64.
_LAST_BITS_OF_FLOAT32 = (2**29, 2**30, 2**31)


class ScoreMemory:
    """A hash table from row keys to scores, which survives a Ctrl-C.

    An interrupted `add` may leave the table half written. The keys are therefore also kept batch
    by batch, and `prepare` rebuilds the table from those. At most one batch is lost.
    """

    def __init__(self) -> None:
        self._table = KeyTable()
        self._is_intact = True
        self._key_batches: list[Keys] = []
        self._scores: Scores = np.empty(1)
        self._bits_used = 0  # the bits that are set in any score

    def prepare(self) -> None:
        """Before some look-ups, forget everything if memory is full, and repair the table."""
        if self._is_intact and self._table.size > _MOST_REMEMBERED:
            self._is_intact = False
            self._key_batches = []
        if not self._is_intact:
            self._table = KeyTable()
            for keys in self._key_batches:
                self._table.add(keys)
            self._is_intact = True

    def find(self, keys: Keys) -> Positions:
        """Each key's slot in memory, or -1 if it has no score yet."""
        return self._table.find(keys)

    def scores_at(self, slots: Positions) -> Scores:
        return self._scores.take(slots)

    def add(self, keys: Keys, scores: Scores) -> None:
        self._is_intact = False
        self._bits_used |= int(np.bitwise_or.reduce(scores.view(np.uint64)))
        slots, _ = self._table.add(keys)
        self._scores = grown(self._scores, self._table.size, np.nan)
        self._scores[slots] = scores
        self._key_batches.append(keys)
        self._is_intact = True

    def holds_float32(self) -> bool:
        """Whether the scores use all of a float32's digits, and no more.

        This is read from their bits, because a cache file keeps no dtype.
        """
        lowest_bit_used = self._bits_used & -self._bits_used
        return lowest_bit_used in _LAST_BITS_OF_FLOAT32
