"""The random forest that the notebooks query."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

_SORTING_TREES = 6  # rows count as similar if they share their leaves in this many trees


class _SerialForest(RandomForestClassifier):
    """Gives scikit-learn's own predictions, without setting up a parallel job for each tree.

    That set-up takes most of the time of a small call, and the notebooks make thousands of them.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = np.asarray(X, np.float32)
        trees = [estimator.tree_ for estimator in self.estimators_]
        # Similar rows take the same branches. If they come together, the processor predicts those.
        leaves = [tree.apply(rows).astype(np.uint16) for tree in trees[:_SORTING_TREES]]
        order = np.lexsort(leaves)
        rows = rows.take(order, axis=0)
        votes = np.empty((len(rows), self.n_classes_))
        # Each tree gives the class probabilities of the leaf that a row falls in.
        votes[order] = sum(tree.value[:, 0].take(tree.apply(rows), axis=0) for tree in trees)
        return votes / len(trees)


def random_forest(seed: int) -> RandomForestClassifier:
    """100 trees with leaves of at least 20 people; default leaves overfit."""
    return _SerialForest(100, min_samples_leaf=20, random_state=seed)
