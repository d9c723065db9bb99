"""A classifier's score for one label, and its own decision, which need not follow that score."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask, Scores
from agency.models.arrays import check_takes_tables
from agency.models.black_box import unboxed
from agency.models.scores import Decision
from agency.models.wrappers import parts

_TIE = 1e-6  # of two labels whose scores are this close, `predict` may give either
_SAME_SETTING = 1e-7  # the relative difference within which a setting equals a score


@dataclass(frozen=True)
class Classifier:
    """A fitted classifier as a decision function.

    The score is the probability of the label `target`. If the model gives no probabilities, it is
    the target's *lead*: its margin less that of the best other label.
    """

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

    @property
    def _target_position(self) -> int:
        return self.labels.index(self.target)

    def __call__(self, rows: pd.DataFrame) -> Scores:
        label_scores = self._label_scores(rows)
        if self.gives_probability:
            scores = label_scores[:, self._target_position]
        else:
            scores = self._lead(label_scores)
        return self._with_ties_decided(rows, scores, label_scores)

    def predicts_target(self, rows: pd.DataFrame) -> Mask:
        """Whether the model's own decision for each row is the target."""
        if not hasattr(self.model, "predict"):
            return self._lead(self._label_scores(rows)) > 0
        predicted = np.asarray(self.model.predict(rows), object).reshape(len(rows), -1)[:, 0]
        matches_as_text = predicted.astype(str) == str(self.target)  # CatBoost may answer "True"
        return (predicted == self.target) | matches_as_text

    def has_own_rule(self, tables: Iterable[pd.DataFrame]) -> bool:
        """Whether its `predict` differs from the likeliest label anywhere in these tables."""
        for rows in tables:
            lead = self._lead(self._label_scores(rows))
            is_clear = abs(lead) > _TIE
            disagrees = (lead > 0) != self.predicts_target(rows)
            if (is_clear & disagrees).any():
                return True
        return False

    def has_setting(self, score: float) -> bool:
        """Whether the model, or one inside it, has a float setting that equals this score.

        The same threshold from the other label's side counts too.
        """
        thresholds = [score, 2 * self.even_score - score]
        for part in parts(self.model):
            for value in getattr(part.model, "__dict__", {}).values():
                if isinstance(value, float) and np.isclose(value, thresholds, _SAME_SETTING).any():
                    return True
        return False

    def _label_scores(self, rows: pd.DataFrame) -> Array:
        """(rows, labels): each label's probability, or else its margin."""
        if self.gives_probability:
            probabilities = self._call(self.model.predict_proba, rows)
            if isinstance(probabilities, pd.DataFrame) and set(probabilities) == set(self.labels):
                probabilities = probabilities[self.labels]
            return np.asarray(probabilities)
        margins = np.asarray(self._call(self.model.decision_function, rows))
        if margins.ndim == 1:  # the second label's lead over the first
            return np.column_stack([0 * margins, margins])
        return margins

    def _lead(self, label_scores: Array) -> Scores:
        """How far the target is ahead of the best other label."""
        best_other = np.delete(label_scores, self._target_position, axis=1).max(axis=1)
        return label_scores[:, self._target_position] - best_other

    def _with_ties_decided(self, rows: pd.DataFrame, scores: Scores, label_scores: Array) -> Scores:
        """Move an even score by its last bit, where the tie goes the person's way.

        `predict` gives a tie to the first label. With this, `reach=0.5` agrees with `predict`
        whichever label people want, although a plan must get strictly above `reach`.
        """
        tied = np.flatnonzero(scores == self.even_score)
        target_wins = label_scores[tied].argmax(axis=1) == self._target_position
        favoured = tied[target_wins == self.maximize]
        if not len(favoured):
            return scores
        is_approved = self.predicts_target(rows.take(favoured)) == self.maximize
        scores = scores.astype(np.result_type(scores, np.float32))
        precision = np.finfo(scores.dtype)
        last_bit = precision.eps / 2 if self.gives_probability else precision.tiny
        scores[favoured[is_approved]] += last_bit if self.maximize else -last_bit
        return scores

    def _call(self, method: Decision, rows: pd.DataFrame) -> Any:
        try:
            return method(rows)
        except Exception:
            check_takes_tables(method, rows, self._score_code())
            raise

    def _score_code(self) -> str:
        """The score as code for an error message, with {} for the model's answer."""
        position = self._target_position
        if self.gives_probability:
            return f"{{}}[:, {position}]"
        if len(self.labels) == 2:
            return "{}" if position else "-{}"
        return f"[m[{position}] - max(np.delete(m, {position})) for m in {{}}]"


def classifier_of(decision: Decision) -> Classifier | None:
    """The classifier behind a decision function, if there is one."""
    model = unboxed(decision)
    return model if isinstance(model, Classifier) else None
