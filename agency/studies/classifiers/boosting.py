"""The boosted trees that the notebooks query.

scikit-learn walks each row down each tree. For small trees it is several times quicker to rule
leaves out, as in the QuickScorer algorithm of Lucchese and others. A tree's leaves are the bits of
an integer. Each column's value clears the bits of the leaves that it cannot reach, in all the trees
at once. After the last column, one bit is left in each tree.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.validation import check_is_fitted

from agency._util.arrays import Array

_MOST_LEAVES = 64  # the bits in NumPy's widest integer
_ROWS_AT_ONCE = 4096  # so that their bits stay in the processor's cache


class BoostedTrees(HistGradientBoostingClassifier):
    """scikit-learn's classifier, with exactly its predictions, but quicker to query.

    Notes
    -----
    The quick method takes two classes, trees of up to 64 leaves, and an array of numbers with no
    missing values. Anything else is left to scikit-learn.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        trees = [predictors[0].nodes for predictors in self._predictors]
        is_small = all(nodes["is_leaf"].sum() <= _MOST_LEAVES for nodes in trees)
        is_supported = is_small and len(self.classes_) == 2 and self.is_categorical_ is None
        self.leaves_ = _Leaves(trees) if is_supported else None
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        is_array = isinstance(X, np.ndarray) and X.shape[1:] == (self.n_features_in_,)
        if self.leaves_ is None or not is_array or X.dtype != float or np.isnan(X).any():
            return super().predict_proba(X)
        log_odds = np.full(len(X), self._baseline_prediction.item())
        for start in range(0, len(X), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            self.leaves_.add_values(X[batch], log_odds[batch])
        chance = expit(log_odds)
        return np.column_stack([1 - chance, chance])


class _Leaves:
    """For each column that a tree splits on, the leaves that each of its values can reach."""

    def __init__(self, trees: list[Array]) -> None:
        self._values = [nodes["value"][nodes["is_leaf"] == 1] for nodes in trees]
        every_leaf = [2 ** len(values) - 1 for values in self._values]
        self._all = np.array(every_leaf, np.min_scalar_type(max(every_leaf)))
        splits = np.concatenate([nodes[nodes["is_leaf"] == 0] for nodes in trees])
        self._thresholds: dict[int, Array] = {}
        self._reachable: dict[int, Array] = {}  # (intervals between thresholds, trees)
        for column in np.unique(splits["feature_idx"]).tolist():
            thresholds = np.unique(splits["num_threshold"][splits["feature_idx"] == column])
            self._thresholds[column] = thresholds
            self._reachable[column] = np.tile(self._all, (len(thresholds) + 1, 1))
        for tree, nodes in enumerate(trees):
            for column, threshold, left, right in _splits(nodes):
                first_above = self._thresholds[column].searchsorted(threshold) + 1
                self._reachable[column][:first_above, tree] &= self._all[tree] - right
                self._reachable[column][first_above:, tree] &= self._all[tree] - left

    def add_values(self, rows: Array, totals: Array) -> None:
        """Add each tree's value to `totals`, in scikit-learn's order, so that sums round alike."""
        bits = np.tile(self._all, (len(rows), 1))
        for column, thresholds in self._thresholds.items():
            interval = thresholds.searchsorted(rows[:, column])
            bits &= self._reachable[column].take(interval, axis=0)
        leaves = np.bitwise_count(bits - 1)  # the position of the one bit that is left
        for values, leaf in zip(self._values, leaves.T, strict=True):
            totals += values.take(leaf)


def _splits(nodes: Array) -> Iterator[tuple[int, float, int, int]]:
    """Each split's column and threshold, and the bits of the leaves to its left and its right."""
    leaves = np.flatnonzero(nodes["is_leaf"]).tolist()
    splits = np.flatnonzero(nodes["is_leaf"] == 0).tolist()
    below = {node: 1 << bit for bit, node in enumerate(leaves)}  # the leaves under each node
    for node in reversed(splits):  # a node's children come after it
        split = nodes[node]
        left = below[split["left"]]
        right = below[split["right"]]
        below[node] = left | right
        yield split["feature_idx"], split["num_threshold"], left, right
