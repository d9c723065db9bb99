"""Checks on what a model answers: one finite number a row, and always the same."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Mask, Scores

Decision = Callable[[pd.DataFrame], Any]
"""A decision function: it takes rows, and returns a score for each."""

# Room for float32 arithmetic, whose rounding changes with the size of the batch.
_RELATIVE_ROUNDING = 1e-4
_ABSOLUTE_ROUNDING = 1e-6

_MOST_SHOWN = 12  # columns in an error


class ScoreError(ValueError, RuntimeError):
    """A model's answer is of no use. It is a bad value, and also a service's failure."""


def as_scores(answer: Any, row_count: int) -> Scores:
    """A decision function's answer as one float for each row.

    No error quotes the answer, since a service may have echoed a credential in it.
    """
    expected = f"Expected one finite number for each of {row_count} rows, but the model returned"
    try:
        scores = np.array(answer, dtype=float)  # a copy, since a model may reuse one buffer
    except (TypeError, ValueError):
        raise ScoreError(f"{expected} values that are not numbers.") from None
    if np.atleast_1d(scores).shape not in [(row_count,), (row_count, 1)]:
        hint = " Return only the column of the class you want." if scores.ndim == 2 else ""
        raise ScoreError(f"{expected} shape {scores.shape}.{hint}")
    return scores.reshape(row_count)


def all_finite(scores: Scores, rows: pd.DataFrame) -> Scores:
    """Return the scores if all are finite. Otherwise the error quotes the rows, not the answer."""
    is_bad = ~np.isfinite(scores)
    if is_bad.any():
        raise ScoreError(
            f"Expected one finite number for each of {len(scores)} rows, but the model returned "
            f"NaN or infinity for {is_bad.sum()} of them. {_likely_cause(rows, is_bad)}".rstrip()
        )
    return scores


def _likely_cause(rows: pd.DataFrame, is_bad: Mask) -> str:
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


def agree(scores: Scores, again: Scores) -> bool:
    """Whether two sets of scores for the same rows are equal, apart from rounding."""
    size = np.maximum(np.abs(scores), np.median(np.abs(scores)))
    tolerance = _RELATIVE_ROUNDING * size + _ABSOLUTE_ROUNDING
    return bool((np.abs(again - scores) <= tolerance).all())
