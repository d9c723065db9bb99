"""A classifier's score for one label, and its own decision, which need not follow that score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agency._util.keys import Array
from agency.models.black_box import unboxed
from agency.models.scores import Decision

_TIE = 1e-6  # of two labels whose scores are this close, `predict` may give either


@dataclass(frozen=True)
class Classifier:
    """The score is the probability of `target` or, if the model gives none, the target's lead."""

    model: Any
    labels: list[Any]
    target: Any

    @property
    def gives_probability(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def __call__(self, rows: pd.DataFrame) -> Array:
        if self.gives_probability:
            return self._by_label(rows)[:, self.labels.index(self.target)]
        return self._lead(rows)

    def _by_label(self, rows: pd.DataFrame) -> Array:
        if not self.gives_probability:
            margins = np.asarray(self.model.decision_function(rows))
            # A lone margin is the second label's lead over the first.
            return np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        chances = self.model.predict_proba(rows)
        is_named = isinstance(chances, pd.DataFrame) and set(chances) == set(self.labels)
        return np.asarray(chances[self.labels] if is_named else chances)

    def _lead(self, rows: pd.DataFrame) -> Array:
        """How far the target is ahead of the best other label."""
        scores, own = self._by_label(rows), self.labels.index(self.target)
        return scores[:, own] - np.delete(scores, own, axis=1).max(axis=1)

    def predicts_target(self, rows: pd.DataFrame) -> Array:
        if not hasattr(self.model, "predict"):
            return self._lead(rows) > 0
        predicted = np.asarray(self.model.predict(rows), object).reshape(len(rows), -1)[:, 0]
        is_spelled = predicted.astype(str) == str(self.target)  # CatBoost may answer "True"
        return (predicted == self.target) | is_spelled

    def has_own_rule(self, tables: Iterable[pd.DataFrame]) -> bool:
        """Whether its `predict` differs from the likeliest label anywhere in these tables."""
        for rows in tables:
            lead = self._lead(rows)
            if ((abs(lead) > _TIE) & ((lead > 0) != self.predicts_target(rows))).any():
                return True
        return False


def classifier_of(decision: Decision) -> Classifier | None:
    return model if isinstance(model := unboxed(decision), Classifier) else None
