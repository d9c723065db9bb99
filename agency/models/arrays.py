"""Explains what to pass for an estimator that takes arrays but not DataFrames."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from agency.models.libraries import column_names, library_of


def check_takes_tables(method: Callable[..., Any], rows: pd.DataFrame, score_code: str) -> None:
    """After `method` has failed on `rows`, raise a TypeError if it works on them as an array.

    `score_code` is code that makes one score a row, with {} in place of the method's answer.
    """
    model = getattr(method, "__self__", None)
    if model is None or library_of(model) or column_names(model):  # an array would hide the cause
        return
    try:
        method(rows.to_numpy())
    except Exception:  # the first failure had another cause
        return
    answer = f"model.{method.__name__}(rows[{list(rows.columns)}].to_numpy())"
    raise TypeError(
        "The model fails on a DataFrame, but takes an array. Leave out target, and pass "
        f"`lambda rows: {score_code.format(answer)}`."
    )
