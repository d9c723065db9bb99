"""Notices a model that answers with class labels in place of scores.

A label hides every gain short of a new class, so most people would be told that nothing helps.
Answers look like labels while they take only a few values, all of them small whole numbers.
"""

from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

from agency._util.keys import row_keys
from agency.models.libraries import is_regressor
from agency.models.scores import ScoreError, as_scores

_LABEL_VALUES = frozenset(range(-1, 10))  # the numbers that may be labels
_MOST_LABELS = 5  # more distinct values than this are scores
_ROWS_TO_JUDGE = 10  # distinct rows before float answers are suspect
PLENTY_OF_ROWS = 300  # distinct rows before any answers are clearly suspect
_PASS_A_FUNCTION = (
    "Pass a model that gives probabilities or, if you mean these answers, a function of your own, "
    "such as lambda rows: model.predict(rows)."
)

PLAN_WATCHES: ContextVar["set[LabelWatch] | None"] = ContextVar("plan watches", default=None)
"""Set while a plan is made. The plan will score more rows, so it judges these watches later."""


class LabelWatch:
    """Suspects a model's answers of being class labels, until one shows that they are scores.

    Integers and booleans are suspect at once. A probability may be exactly 0 or 1 for a few rows,
    so floats are suspect only after more. `cure` is the remedy that the error suggests. If it is
    None, any answer is accepted.
    """

    def __init__(self, cure: str | None) -> None:
        self.cure = cure
        self._is_cleared = cure is None
        self._has_integers = False
        self._row_keys: set[int] = set()  # so that a repeated row counts once
        self._values: set[float] = set()

    def check(self, rows: pd.DataFrame, answer: Any) -> None:
        """Take note of the model's answer for these rows."""
        if self._is_cleared or not len(rows):
            return
        values = pd.unique(as_scores(answer, len(rows)))
        self._values.update(values[: _MOST_LABELS + 1])
        self._is_cleared = len(self._values) > _MOST_LABELS or not self._values <= _LABEL_VALUES
        self._has_integers |= np.asarray(answer).dtype.kind in "biu"
        if len(self._row_keys) < PLENTY_OF_ROWS:
            self._row_keys.update(row_keys(rows))
        self.review()

    def review(self) -> None:
        """Leave the verdict to the plan that is being made, or else raise an error if suspect."""
        plan_watches = PLAN_WATCHES.get()
        if plan_watches is not None:
            plan_watches.add(self)
        elif self.is_suspect():
            raise ScoreError(
                f"The model answers only {sorted(map(int, self._values))}, which look like class "
                f"labels. A label hides every gain short of a new class. {self.cure}"
            )

    def is_suspect(self, *, clearly: bool = False) -> bool:
        """Whether the answers look like labels.

        They do so `clearly` if many rows have fallen into a few classes, and not all into one.
        """
        if self._is_cleared:
            return False
        if clearly:
            return len(self._row_keys) >= PLENTY_OF_ROWS and len(self._values) > 1
        return self._has_integers or len(self._row_keys) >= _ROWS_TO_JUDGE


def label_cure(function: Any) -> str | None:
    """The remedy to suggest if this function gives labels, or None if it needs no watch.

    An estimator's `predict` may give labels by accident. A user's own function means them.
    """
    model = getattr(function, "__self__", None)
    if model is None or getattr(function, "__name__", "") != "predict":
        return None
    if np.size(getattr(model, "classes_", [])):
        raise ValueError(f"A classifier's predict gives class labels. {_PASS_A_FUNCTION}")
    return None if is_regressor(model) else _PASS_A_FUNCTION
