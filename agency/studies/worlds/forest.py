"""The random forest that the notebooks query."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier


class _SerialForest(RandomForestClassifier):
    """Gives scikit-learn's own predictions, without setting up a parallel job for each tree.

    That set-up takes most of the time of a small call, and the notebooks make thousands of them.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        rows, trees = np.asarray(X, np.float32), (own.tree_ for own in self.estimators_)
        votes = sum(tree.value[:, 0].take(tree.apply(rows), axis=0) for tree in trees)
        return np.asarray(votes) / len(self.estimators_)


def random_forest(seed: int) -> RandomForestClassifier:
    """100 trees with leaves of at least 20 people; default leaves overfit."""
    return _SerialForest(100, min_samples_leaf=20, random_state=seed)
