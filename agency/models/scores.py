"""Checks on what a model answers: one finite number a row, and always the same."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array

Decision = Callable[[pd.DataFrame], Any]

# Room for float32 arithmetic, whose rounding changes with the size of the batch.
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-4, 1e-6
_MOST_SHOWN = 12  # columns in an error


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


def all_finite(scores: Array, rows: pd.DataFrame) -> Array:
    """The scores of these rows. An error quotes the rows that were sent, and never the answer."""
    is_bad = ~np.isfinite(scores)
    if is_bad.any():
        raise ScoreError(
            f"Expected one finite number for each of {len(scores)} rows, but the model returned "
            f"NaN or infinity for {is_bad.sum()} of them. {_likely_cause(rows, is_bad)}".rstrip()
        )
    return scores


def _likely_cause(rows: pd.DataFrame, is_bad: Array) -> str:
    if len(rows) != len(is_bad):  # the model has edited its rows
        return ""
    is_missing = rows.isna().to_numpy(bool)
    # A column that is also missing in a row with a good score is no cause on its own.
    is_suspect = is_missing[is_bad].any(axis=0) & ~is_missing[~is_bad].any(axis=0)
    if is_suspect.any():
        columns = rows.columns[is_suspect][:_MOST_SHOWN].tolist()
        return (
            f"They have missing values in {columns}. Fill those in, in the table or in the model, "
            "or leave those people out."
        )
    first = rows.iloc[[is_bad.argmax()], :_MOST_SHOWN]
    cells = ", ".join(f"{name}={column.iloc[0]!s:.40}" for name, column in first.items())
    more = ", ..." if rows.shape[1] > _MOST_SHOWN else ""
    return (
        f"The first is the row with {cells}{more}. If actions lead there, keep them away with "
        "bounds or when. Otherwise make the model score it, or leave that person out."
    )


def agree(scores: Array, again: Array) -> bool:
    size = np.maximum(np.abs(scores), np.median(np.abs(scores)))
    return bool((np.abs(again - scores) <= _RELATIVE_ROUNDING * size + _ABSOLUTE_ROUNDING).all())
