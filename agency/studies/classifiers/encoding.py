"""A classifier behind the one encoding that the studies use for a table's rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from agency._util.arrays import Array
from agency._util.columns import Column


def on_numbers(classifier: Any, table: pd.DataFrame) -> Pipeline:
    """An unfitted Pipeline that shows `classifier` this table's columns as standardised numbers."""
    encode = partial(_as_numbers, {name: Column(values) for name, values in table.items()})
    scaler = StandardScaler(copy=False)  # the numbers are a new array already
    return make_pipeline(FunctionTransformer(encode), scaler, classifier)


def _as_numbers(columns: dict[Any, Column], rows: pd.DataFrame) -> Array:
    """Keep numbers, turn ordered categories into ranks, and one-hot encode any other column."""
    # The libraries give the same numbers, but are slower on the thousands of small calls that a
    # search makes. On 100 rows, scikit-learn's OneHotEncoder in a ColumnTransformer takes about
    # 15 times as long as this, and `pandas.get_dummies` takes twice as long.
    blocks = []
    for name, column in columns.items():
        codes = column.encode(rows[name])
        if column.is_ordered:
            blocks.append(codes)
        else:
            blocks.append(codes[:, None] == np.arange(len(column.levels)))
    return np.column_stack(blocks)
