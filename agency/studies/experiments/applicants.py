"""A model's applicants as numbers, and the direction in which each factor is known to help.

A *factor* is one of the model's columns. A *point* is one row, with each factor as a number.
"""

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array
from agency._util.columns import Column


class Applicants:
    """The MDP's people as the model sees them.

    Attributes
    ----------
    sign : int
        1 if a higher score is better, and otherwise -1.
    points : ndarray of shape (people, factors)
        The applicants. A category's level is written as its code, and a missing value as NaN.
    directions : ndarray of shape (factors,)
        For an ordered factor, the sign of its rank correlation with a good score. Otherwise 0.
    standing : dict of int to Series
        For each unordered factor, its levels' ranks by mean score, from 0 (worst) to 1 (best).
    """

    def __init__(self, mdp: ag.MDP) -> None:
        if mdp.people is None or mdp.outcomes > 1:
            raise ValueError(
                "These explanations need the MDP's people, and actions that never fail."
            )
        rows = mdp.observe(mdp.start(mdp.people))
        self.sign = 1 if mdp.maximize else -1
        self._columns = {name: Column(values) for name, values in rows.items()}
        self.points = self.encode(rows)
        utility = pd.Series(self.sign * np.asarray(mdp.decision(rows)).ravel())
        self.directions = np.zeros(rows.shape[1])
        self.standing: dict[int, pd.Series] = {}
        for factor, column in enumerate(self._columns.values()):
            values = pd.Series(self.points[:, factor])
            if not column.is_ordered and column.dtype.kind != "b":
                self.standing[factor] = utility.groupby(values).mean().rank(pct=True)
            elif values.nunique() > 1:
                self.directions[factor] = np.sign(values.corr(utility, method="spearman"))

    def encode(self, rows: pd.DataFrame) -> Array:
        """Turn the model's rows into points, of shape (rows, factors)."""
        factors = [column.encode(rows[name]) for name, column in self._columns.items()]
        return np.column_stack(factors)

    def decode(self, points: Array) -> pd.DataFrame:
        """Turn points into the nearest valid rows, by rounding counts and levels."""
        table = {}
        for (name, column), values in zip(self._columns.items(), points.T, strict=True):
            table[name] = column.decode(np.rint(values) if column.is_whole else values)
        return pd.DataFrame(table)

    def appeal(self, urgency: Array, here: Array, there: Array) -> Array:
        """Rate each step by the most urgent factor that it improves, or 0 if it improves none.

        All arguments have the shape (steps, factors). A step leads from `here` to `there`.
        `urgency` ranks the factors from 1 upwards, and is 0 for one that the explanation omits.
        """
        improves = self.directions * (there - here) > 0
        bonus = np.zeros(there.shape)
        for factor, standing in self.standing.items():
            old = standing.reindex(here[:, factor]).fillna(0).to_numpy()
            new = standing.reindex(there[:, factor]).fillna(0).to_numpy()
            improves[:, factor] = new > old
            bonus[:, factor] = new / 2  # picks among levels, and never outranks another factor
        return np.where(improves & (urgency > 0), urgency + bonus, 0).max(axis=1)
