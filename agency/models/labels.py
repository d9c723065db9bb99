"""A watch for answers that are class labels, which hide every gain short of a new class."""

from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd

from agency._util.keys import row_keys
from agency.models.libraries import is_regressor
from agency.models.scores import ScoreError, as_scores

# Answers look like labels while they are only a few values, all small whole numbers.
_MOST_LABELS, _LABELS = 5, frozenset(range(-1, 10))
_ROWS_TO_JUDGE, PLENTY_OF_ROWS = 10, 300
_OWN_FUNCTION = (
    "Pass a model that gives probabilities or, if you mean these answers, a function of your own, "
    "such as lambda rows: model.predict(rows)."
)
SUSPECTS: ContextVar["set[LabelWatch] | None"] = ContextVar("the watches of a plan", default=None)
"""A plan goes on to score more rows, so it collects the watches here, and judges them later."""


class LabelWatch:
    """Suspects answers that look like class labels, until one shows that they are scores.

    Integers and booleans are suspect at once. A probability may be exactly 0 or 1 for a few rows,
    so floats are suspect only after more.
    """

    def __init__(self, cure: str | None) -> None:
        """With no `cure`, any answer is accepted."""
        self.cure, self._is_over, self._has_integers = cure, cure is None, False
        self._rows: set[int] = set()  # by key, so that a repeated row counts once
        self._values: set[float] = set()

    def check(self, rows: pd.DataFrame, answer: Any) -> None:
        if self._is_over or not len(rows):
            return
        self._values.update(pd.unique(as_scores(answer, len(rows)))[: _MOST_LABELS + 1])
        self._is_over = len(self._values) > _MOST_LABELS or not self._values <= _LABELS
        self._has_integers |= np.asarray(answer).dtype.kind in "biu"
        if len(self._rows) < PLENTY_OF_ROWS:
            self._rows.update(row_keys(rows))
        self.review()

    def review(self) -> None:
        """Outside a plan no more rows will come, so suspect answers are refused at once."""
        if (suspects := SUSPECTS.get()) is not None:
            suspects.add(self)
        elif self.is_suspect():
            raise ScoreError(
                f"The model answers only {sorted(map(int, self._values))}, which look like class "
                f"labels. A label hides every gain short of a new class. {self.cure}"
            )

    def is_suspect(self, *, clearly: bool = False) -> bool:
        """It is `clearly` so if many rows have fallen into a few classes, and not all into one."""
        if clearly:
            return not self._is_over and len(self._rows) >= PLENTY_OF_ROWS and len(self._values) > 1
        return not self._is_over and (self._has_integers or len(self._rows) >= _ROWS_TO_JUDGE)


def label_cure(function: Any) -> str | None:
    """A `predict` may give labels unasked. A function of the user's own means them."""
    model = getattr(function, "__self__", None)
    if model is None or getattr(function, "__name__", "") != "predict":
        return None
    if np.size(getattr(model, "classes_", [])):
        raise ValueError(f"A classifier's predict gives class labels. {_OWN_FUNCTION}")
    return None if is_regressor(model) else _OWN_FUNCTION
