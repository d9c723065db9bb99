"""What the model sees, as a matrix of numbers: the space that explainers and networks work in."""

from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask, Positions, States
from agency._util.columns import Column
from agency.mdp import MDP

_EXACT_INTEGERS = 2**53  # floats cannot hold every integer from here on


def background(mdp: MDP, needed_by: str) -> States:
    """The states of the MDP's sample of the population."""
    if mdp.people is None or mdp.people.empty:
        raise ValueError(f"{needed_by} needs a sample of the population: give the MDP some people.")
    return mdp.states_of(mdp.people)


class Features:
    """The observed columns as numbers, less those whose cells are containers such as lists.

    A *point* is a row in this form. A category is its code, and a missing value is NaN.

    Attributes
    ----------
    sample : (rows, columns)
        The sample from which it was made.
    ordered, whole : (columns,) bool
        Which columns have an order, and which take only whole numbers.
    low, high : (columns,)
        The range within which probes must stay.
    """

    def __init__(self, mdp: MDP, sample: pd.DataFrame) -> None:
        self.columns = {
            name: Column(values)
            for name, values in sample.items()
            if values.dtype != object or values.map(pd.api.types.is_hashable).all()
        }
        self.sample = self.encode(sample)
        self.ordered = np.array([column.is_ordered for column in self.columns.values()], bool)
        self.whole = np.array([column.is_whole for column in self.columns.values()], bool)
        self.low = np.empty(len(self.columns))
        self.high = np.empty(len(self.columns))
        for position, name in enumerate(self.columns):
            self.low[position], self.high[position] = self._range(
                mdp, name, self.sample[:, position]
            )

    def _range(self, mdp: MDP, name: Any, values: Array) -> tuple[float, float]:
        """The declared bounds or, where there are none and the column varies, those of the data."""
        column = self.columns[name]
        ends = [-np.inf, np.inf]
        if column.is_ordered:
            finite = values[np.isfinite(values)]
            if mdp.people is not None and len(np.unique(finite)) > 1:
                ends = [finite.min(), finite.max()]
            for side, bound in enumerate(mdp.bounds.get(name, ())):
                encoded = np.nan if bound is None else column.encode([bound])[0]
                if not np.isnan(encoded):
                    ends[side] = encoded
        return max(column.low, ends[0]), min(column.high, ends[1])

    def encode(self, rows: pd.DataFrame) -> Array:
        """Rows as points: (rows, columns)."""
        return np.column_stack([column.encode(rows[name]) for name, column in self.columns.items()])

    def snap(self, samples: Array, anchors: Array) -> None:
        """Move samples to valid values, in place. The first axis of both arrays is the column.

        `anchors` has the person whom each sample is for. The range is widened to take them in.
        """
        for position, (values, anchor) in enumerate(zip(samples, anchors, strict=True)):
            if not self.ordered[position]:
                values[values < 0] = np.nan  # the code of a missing level
                continue
            low = self.low[position]
            high = self.high[position]
            if self.whole[position]:
                low = np.ceil(low)
                high = np.floor(high)
                np.rint(values, out=values)
            values.clip(np.minimum(low, anchor), np.maximum(high, anchor), out=values)
            np.copyto(values, anchor, where=~np.isfinite(anchor))  # a missing value stays missing

    def decode(self, points: Array, rows: pd.DataFrame, source: Positions) -> pd.DataFrame:
        """Points as rows. Each is `rows.take(source)`, changed where its point differs."""
        table = {}
        for position, (name, column) in enumerate(self.columns.items()):
            original = column.encode(rows[name])
            values = points[:, position]
            if column.is_number and (np.abs(original) >= _EXACT_INTEGERS).any():
                is_unchanged = same(values, original[source])
                changed = column.decode(np.where(is_unchanged, 0, values))
                table[name] = changed.mask(is_unchanged, rows[name].array.take(source))
            else:
                table[name] = column.decode(values)
        others = rows.drop(columns=list(table)).take(source).reset_index(drop=True)
        in_order = {name: table[name] if name in table else others[name] for name in rows}
        return pd.DataFrame(in_order, copy=False)


def same(first: Array, second: Array) -> Mask:
    """Equal, or both missing."""
    return (first == second) | (np.isnan(first) & np.isnan(second))
