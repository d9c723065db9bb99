"""A classifier behind the one encoding that the studies use for a table's rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from agency._util.columns import Column


def on_numbers(classifier: Any, table: pd.DataFrame) -> Pipeline:
    """An unfitted Pipeline that shows `classifier` this table's columns as standardised numbers."""
    encode = partial(_as_numbers, {name: Column(values) for name, values in table.items()})
    scaler = StandardScaler(copy=False)  # the numbers are a new array already
    return make_pipeline(FunctionTransformer(encode), scaler, classifier)


def _as_numbers(columns: dict[Any, Column], rows: pd.DataFrame) -> Any:
    """An ordered category becomes its rank, and any other, or text, a 0 or 1 for each level."""

    def numbers(column: Column, values: pd.Series) -> Any:
        codes = column.encode(values)
        return codes if column.is_ordered else codes[:, None] == np.arange(len(column.levels))

    return np.column_stack([numbers(column, rows[name]) for name, column in columns.items()])
