"""A classifier's score for one label, and its own decision, which need not follow that score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency.models.arrays import check_takes_tables
from agency.models.black_box import unboxed
from agency.models.scores import Decision
from agency.models.wrappers import parts

_TIE = 1e-6  # of two labels whose scores are this close, `predict` may give either


@dataclass(frozen=True)
class Classifier:
    """The score is the probability of `target` or, if the model gives none, the target's lead."""

    model: Any
    labels: list[Any]
    target: Any
    maximize: bool = True  # whether people want the target

    @property
    def even_score(self) -> float:
        """The score at which the target is level with the other of two labels."""
        return 0.5 if self.gives_probability else 0.0

    @property
    def gives_probability(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def __call__(self, rows: pd.DataFrame) -> Array:
        by_label = self._by_label(rows)
        if self.gives_probability:
            scores = by_label[:, self.labels.index(self.target)]
        else:
            scores = self._lead_in(by_label)
        return self._with_ties_decided(rows, scores, by_label)

    def _with_ties_decided(self, rows: pd.DataFrame, scores: Array, by_label: Array) -> Array:
        """Move an even score by its last bit, where the tie goes the person's way.

        `predict` gives a tie to the first label. With this, `reach=0.5` agrees with `predict`
        whichever label people want, although a plan must get strictly past `reach`.
        """
        even = np.flatnonzero(scores == self.even_score)
        wins_tie = by_label[even].argmax(axis=1) == self.labels.index(self.target)
        favoured = even[wins_tie == self.maximize]
        if not len(favoured):
            return scores
        approved = favoured[self.predicts_target(rows.take(favoured)) == self.maximize]
        scores = scores.astype(np.result_type(scores, np.float32))
        precision = np.finfo(scores.dtype)
        last_bit = precision.eps / 2 if self.gives_probability else precision.tiny
        scores[approved] += last_bit if self.maximize else -last_bit
        return scores

    def _by_label(self, rows: pd.DataFrame) -> Array:
        if not self.gives_probability:
            margins = np.asarray(self._ask(self.model.decision_function, rows))
            # A lone margin is the second label's lead over the first.
            return np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        chances = self._ask(self.model.predict_proba, rows)
        is_named = isinstance(chances, pd.DataFrame) and set(chances) == set(self.labels)
        return np.asarray(chances[self.labels] if is_named else chances)

    def _ask(self, method: Decision, rows: pd.DataFrame) -> Any:
        try:
            return method(rows)
        except Exception:
            check_takes_tables(method, rows, self._score_code())
            raise

    def _score_code(self) -> str:
        """The score as code, with {} for the model's answer."""
        position = self.labels.index(self.target)
        if self.gives_probability:
            return f"{{}}[:, {position}]"
        if len(self.labels) == 2:
            return "{}" if position else "-{}"
        return f"[m[{position}] - max(np.delete(m, {position})) for m in {{}}]"

    def _lead(self, rows: pd.DataFrame) -> Array:
        """How far the target is ahead of the best other label."""
        return self._lead_in(self._by_label(rows))

    def _lead_in(self, by_label: Array) -> Array:
        position = self.labels.index(self.target)
        return by_label[:, position] - np.delete(by_label, position, axis=1).max(axis=1)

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

    def has_setting(self, score: float) -> bool:
        """Whether the model, or one inside it, holds this score or the other label's as a float."""
        mirrored = 2 * self.even_score - score
        for part in parts(self.model):
            for value in getattr(part.model, "__dict__", {}).values():
                if isinstance(value, float) and np.isclose(value, [score, mirrored], 1e-7).any():
                    return True
        return False


def classifier_of(decision: Decision) -> Classifier | None:
    return model if isinstance(model := unboxed(decision), Classifier) else None
