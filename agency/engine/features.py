"""What the model sees, as a matrix of numbers: the space that explainers and networks work in."""

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.columns import Column
from agency.mdp import MDP


def background(mdp: MDP, needed_by: str) -> Array:
    if mdp.people is None or mdp.people.empty:
        raise ValueError(f"{needed_by} needs a sample of the population: give the MDP some people.")
    return mdp.states_of(mdp.people)


class Features:
    """The observed columns, less those whose cells are containers, such as lists."""

    def __init__(self, mdp: MDP, sample: pd.DataFrame) -> None:
        self.columns = {
            name: Column(values)
            for name, values in sample.items()
            if values.dtype != object or values.map(pd.api.types.is_hashable).all()
        }
        self.sample = self.encode(sample)
        self.ordered = np.array([column.is_ordered for column in self.columns.values()], bool)
        self.whole = np.array([column.is_whole for column in self.columns.values()], bool)
        # Probes stay within the declared bounds and, where a column varies, within its data.
        self.low, self.high = np.empty((2, len(self.columns)))
        for j, (name, column) in enumerate(self.columns.items()):
            pair = mdp.bounds.get(name, [None] * 2) if column.is_ordered else [None] * 2
            ends = [np.nan if end is None else column.encode([end])[0] for end in pair]
            seen = self.sample[:, j][np.isfinite(self.sample[:, j])]
            varies = mdp.people is not None and column.is_ordered and len(np.unique(seen)) > 1
            data = [seen.min(), seen.max()] if varies else [-np.inf, np.inf]
            self.low[j] = np.nanmax([column.low, data[0] if np.isnan(ends[0]) else ends[0]])
            self.high[j] = np.nanmin([column.high, data[1] if np.isnan(ends[1]) else ends[1]])

    def encode(self, rows: pd.DataFrame) -> Array:
        return np.column_stack([column.encode(rows[name]) for name, column in self.columns.items()])

    def snap(self, samples: Array, anchors: Array) -> None:
        """Move samples, columns first, to valid values. The range always takes in the person."""
        for j, (values, own) in enumerate(zip(samples, anchors, strict=True)):
            low, high = self.low[j], self.high[j]
            if not self.ordered[j]:
                values[values < 0] = np.nan
                continue
            if self.whole[j]:
                low, high = np.ceil(low), np.floor(high)
                np.rint(values, out=values)
            values.clip(np.minimum(low, own), np.maximum(high, own), out=values)
            np.copyto(values, own, where=~np.isfinite(own))  # gaps stay gaps

    def decode(self, points: Array, rows: pd.DataFrame, source: Array) -> pd.DataFrame:
        """`rows.take(source)`, changed only where `points` differs from it."""
        table = {}
        for j, (name, column) in enumerate(self.columns.items()):
            own, values = column.encode(rows[name]), points[:, j]
            if column.is_number and (np.abs(own) >= 2**53).any():  # too large for floats to hold
                kept = same(values, own[source])
                moved = column.decode(np.where(kept, 0, values))
                table[name] = moved.mask(kept, rows[name].array.take(source))
            else:
                table[name] = column.decode(values)
        others = rows.drop(columns=list(table)).take(source).reset_index(drop=True)
        return pd.DataFrame({name: table.get(name, others.get(name)) for name in rows}, copy=False)


def same(a: Array, b: Array) -> Array:
    return (a == b) | (np.isnan(a) & np.isnan(b))
