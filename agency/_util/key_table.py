"""A hash table that numbers 64-bit keys, a whole batch at a time."""

from typing import TypeAlias

import numpy as np

from agency._util.arrays import Array, Keys, Positions, grown

Numbers: TypeAlias = Array  # those that the table has given to keys
Slots: TypeAlias = Array  # positions in the table

_EMPTY = -1
_FIRST_SLOTS = 4096
# A fuller table has longer probes, so a small one, which costs little memory, is kept emptier.
_SMALL_SLOTS = 2**19
_SLOTS_A_KEY_IF_SMALL = 10
_SLOTS_A_KEY = 3


class KeyTable:
    """Numbers keys 0, 1, 2, ... in the order in which they first appear.

    It uses open addressing with linear probing. A key's first slot is given by its top bits, so
    keys must be well spread.
    """

    def __init__(self) -> None:
        self.size = 0
        self._keys = np.zeros(1, np.uint64)  # by number
        self._slots = np.full(_FIRST_SLOTS, _EMPTY, np.int32)  # each holds a key's number

    def keys_of(self, numbers: Numbers) -> Keys:
        return self._keys.take(numbers)

    def find(self, keys: Keys) -> Numbers:
        """Each key's number, or -1."""
        return self._probe(keys)[0]

    def add(self, keys: Keys) -> tuple[Numbers, Positions]:
        """Each key's number, and the positions in `keys` at which new keys first appear."""
        numbers, slots = self._probe(keys)
        missing = (numbers < 0).nonzero()[0]
        if not len(missing):
            return numbers, missing
        candidates = keys.take(missing)
        size_if_distinct = self.size + len(missing)
        if_small = min(_SLOTS_A_KEY_IF_SMALL * size_if_distinct, _SMALL_SLOTS)
        needed = max(_SLOTS_A_KEY * size_if_distinct, if_small)
        if needed > len(self._slots):
            if needed <= _SMALL_SLOTS:  # a small table grows fourfold, so that it seldom rebuilds
                needed = max(needed, 4 * len(self._slots))
            self._rebuild(needed)
            free_slots = self._first_slots(candidates)
        else:
            free_slots = slots.take(missing)

        # Every candidate gets a provisional number, and repeats of a key find that of the first.
        self._keys = grown(self._keys, size_if_distinct, 0)
        self._keys[self.size : size_if_distinct] = candidates
        provisional = np.arange(self.size, size_if_distinct, dtype=np.int32)
        taken_slots = self._place(provisional, candidates, free_slots)
        owners = self._slots.take(taken_slots)
        first = (owners == provisional).nonzero()[0]
        if len(first) < len(missing):  # close the gaps that the repeats left
            final = provisional[: len(first)]
            self._slots[taken_slots.take(first)] = final
            self._keys[self.size : self.size + len(first)] = candidates.take(first)
            owners = self._slots.take(taken_slots)
        numbers[missing] = owners
        self.size += len(first)
        return numbers, missing.take(first)

    def _first_slots(self, keys: Keys) -> Slots:
        slot_bits = len(self._slots).bit_length() - 1
        return (keys >> np.uint64(64 - slot_bits)).view(np.int64)

    def _probe(self, keys: Keys) -> tuple[Numbers, Slots]:
        """Each key's number, and its slot. A missing key gets -1, and the first free slot."""
        slots = self._first_slots(keys)
        numbers = self._slots.take(slots).astype(np.intp)
        clashing = ((self._keys.take(numbers) != keys) & (numbers >= 0)).nonzero()[0]
        while len(clashing):
            next_slots = (slots.take(clashing) + 1) & (len(self._slots) - 1)  # wraps around
            held = self._slots.take(next_slots)
            slots[clashing] = next_slots
            numbers[clashing] = held
            clashing = clashing[(self._keys.take(held) != keys.take(clashing)) & (held >= 0)]
        return numbers, slots

    def _place(self, numbers: Numbers, keys: Keys, slots: Slots) -> Slots:
        """Put each number in the first free slot from `slots` on, unless its key is there already.

        Gives the slot in which each key ends up. Of equal keys, the earliest gets the slot.
        """
        taken = slots
        waiting = None
        while len(slots):
            held = self._slots.take(slots)
            claims = np.where(held < 0, numbers, held)
            self._slots[slots[::-1]] = claims[::-1]  # reversed, since the last write wins
            lost = (self._keys.take(self._slots.take(slots)) != keys).nonzero()[0]
            numbers = numbers.take(lost)
            keys = keys.take(lost)
            slots = (slots.take(lost) + 1) & (len(self._slots) - 1)
            waiting = lost if waiting is None else waiting.take(lost)
            taken[waiting] = slots
        return taken

    def _rebuild(self, slots: int) -> None:
        """Move to a table of at least so many slots, which is a power of two."""
        self._slots = np.full(1 << (slots - 1).bit_length(), _EMPTY, np.int32)
        keys = self._keys[: self.size]
        self._place(np.arange(self.size, dtype=np.int32), keys, self._first_slots(keys))
