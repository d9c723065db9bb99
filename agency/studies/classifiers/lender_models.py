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

_DEPTHS, _MOST_ROUNDS, _ROUNDS_APART, _FOLDS = (2, 4), 120, 20, 3
_MOST_BINS, _SMALLEST_BIN = 5, 0.05  # a common rule of thumb for a scorecard


class _Chosen(ClassifierMixin, BaseEstimator):
    """A classifier that `_choose` sets up from the training data."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        raise NotImplementedError

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def fit(self, rows: np.ndarray, label: Any) -> Self:
        self.model_ = self._choose(rows, np.asarray(label)).fit(self._inputs(rows), label)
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
        return self._trees(*min(losses, key=losses.__getitem__))

    def _trees(self, depth: int, rounds: int) -> Any:
        return BoostedTrees(max_depth=depth, max_iter=rounds, random_state=self.seed)


class MonotoneBoosting(_Chosen):
    """The map's boosted trees, in which an input may only push the way that it correlates."""

    def _choose(self, rows: np.ndarray, label: np.ndarray) -> Any:
        ranks = pd.DataFrame(rows).rank()
        signs = np.sign((ranks - ranks.mean()).mul(label, axis=0).sum()).astype(int)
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
            self.cuts_.append(splits.threshold[splits.feature == 0])
        return LogisticRegression(max_iter=1000)

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([rows[:, [j]] > cuts for j, cuts in enumerate(self.cuts_)])
