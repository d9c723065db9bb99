"""Checks on what a model answers: one finite number a row, and always the same."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from agency._util.keys import Array

Decision = Callable[[pd.DataFrame], Any]

# Room for float32 arithmetic, whose rounding changes with the size of the batch.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-4, 1e-6


class ScoreError(ValueError, RuntimeError):
    """A model's answer is of no use. It is a bad value, and also a service's failure."""


def as_scores(answer: Any, rows: int) -> Array:
    """A decision function's answer as one float a row. No message quotes it: it may be an echo."""
    expected = f"Expected one finite number for each of {rows} rows, but the model returned"
    try:
        scores = np.array(answer, dtype=float)  # a copy, since a model may reuse one buffer
    except (TypeError, ValueError):
        raise ScoreError(f"{expected} values that are not numbers.") from None
    if np.atleast_1d(scores).shape not in [(rows,), (rows, 1)]:
        hint = " Return only the column of the class you want." if scores.ndim == 2 else ""
        raise ScoreError(f"{expected} shape {scores.shape}.{hint}")
    return scores.reshape(rows)


def all_finite(scores: Array) -> Array:
    if bad := np.count_nonzero(~np.isfinite(scores)):
        raise ScoreError(
            f"Expected one finite number for each of {len(scores)} rows, but the model returned "
            f"NaN or infinity for {bad} of them."
        )
    return scores


def agree(scores: Array, again: Array) -> bool:
    size = np.maximum(np.abs(scores), np.median(np.abs(scores)))
    return bool((np.abs(again - scores) <= _RELATIVE_ROUNDING * size + _ABSOLUTE_ROUNDING).all())
