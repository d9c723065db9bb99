"""Three kinds of model that lenders really deploy. Each takes a table of numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from agency.studies.classifiers.boosting import BoostedTrees

# What cross-validation chooses among.
_DEPTHS = (2, 4)
_MOST_ROUNDS = 120
_ROUNDS_APART = 20  # the number of boosting rounds is a multiple of this
_FOLDS = 3

# A common rule of thumb for a scorecard.
_MOST_BINS = 5  # for one input
_SMALLEST_BIN = 0.05  # as a fraction of the training rows


class _Chosen(ClassifierMixin, BaseEstimator):
    """A classifier that `_choose` sets up from the training data."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        """Return the unfitted classifier to use on this data."""
        raise NotImplementedError

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        """Turn rows into that classifier's inputs."""
        return rows

    def fit(self, rows: np.ndarray, label: Any) -> Self:
        classifier = self._choose(rows, np.asarray(label))
        self.model_ = classifier.fit(self._inputs(rows), label)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(self._inputs(rows))


class ValidatedBoosting(_Chosen):
    """Boosted trees whose depth and number have the lowest cross-validated log loss."""

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        losses: dict[tuple[int, int], float] = {}
        for depth in _DEPTHS:
            for train, test in StratifiedKFold(_FOLDS).split(rows, label):
                trees = self._trees(depth, _MOST_ROUNDS).fit(rows[train], label[train])
                for rounds, chances in enumerate(trees.staged_predict_proba(rows[test]), 1):
                    if rounds % _ROUNDS_APART == 0:
                        loss = log_loss(label[test], chances)
                        losses[depth, rounds] = losses.get((depth, rounds), 0) + loss
        best_depth, best_rounds = min(losses, key=losses.__getitem__)
        return self._trees(best_depth, best_rounds)

    def _trees(self, depth: int, rounds: int) -> Any:
        return BoostedTrees(max_depth=depth, max_iter=rounds, random_state=self.seed)


class MonotoneBoosting(_Chosen):
    """Boosted trees that are monotone in each input, in the direction of its rank correlation."""

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        ranks = pd.DataFrame(rows).rank()
        covariances = (ranks - ranks.mean()).mul(label, axis=0).sum()
        signs = np.sign(covariances).astype(int)
        return BoostedTrees(
            learning_rate=0.05, max_depth=3, monotonic_cst=signs.to_numpy(), random_state=self.seed
        )


class Scorecard(_Chosen):
    """Each input is cut into a few ranges, which earn points. The points add up to log-odds."""

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        tree = DecisionTreeClassifier(
            max_leaf_nodes=_MOST_BINS, min_samples_leaf=_SMALLEST_BIN, random_state=self.seed
        )
        self.cuts_ = []
        for column in rows.T:
            splits = tree.fit(column[:, None], label).tree_
            is_split = splits.feature == 0  # the other nodes are leaves
            self.cuts_.append(splits.threshold[is_split])
        return LogisticRegression(max_iter=1000)

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([rows[:, [j]] > cuts for j, cuts in enumerate(self.cuts_)])
