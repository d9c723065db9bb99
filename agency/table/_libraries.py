"""What we know of each modelling library: the columns it was fitted on, and how it is asked."""

import sys
from typing import Any

import pandas as pd

# By package and base class: how to read the columns' names, which may be None.
# Estimators that follow scikit-learn need no entry.
_COLUMN_NAMES = {
    "lightgbm.Booster": lambda booster: booster.feature_name(),
    "xgboost.Booster": lambda booster: booster.feature_names,
    "catboost.CatBoost": lambda model: model.feature_names_,
    "statsmodels.Results": lambda fit: _statsmodels_names(fit.model),
    "statsmodels.ResultsWrapper": lambda fit: _statsmodels_names(fit.model),
}


def _statsmodels_names(model: Any) -> Any:
    by_name = getattr(model, "formula", None) is not None  # a formula picks its own columns
    return None if by_name else getattr(model.data.orig_exog, "columns", None)


def library_of(model: Any) -> str | None:
    bases = (f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(model).__mro__)
    return next((base for base in bases if base in _COLUMN_NAMES), None)


def library_input(model: Any, rows: pd.DataFrame) -> Any:
    """`rows` as the model's `predict` takes them."""
    if library_of(model) == "xgboost.Booster":
        return sys.modules["xgboost"].DMatrix(rows, enable_categorical=True)
    return rows


def fitted_columns(model: Any, people: pd.DataFrame) -> list[Any]:
    """The columns that the model was fitted on, as `people` spells them. Empty if unknown."""
    library = library_of(model)
    names = _COLUMN_NAMES[library](model) if library else getattr(model, "feature_names_in_", None)
    # Libraries turn names into text, and LightGBM puts underscores for spaces.
    spelling = {str(name).replace(" ", "_"): name for name in people} | {n: n for n in people}
    fitted = [spelling.get(name, name) for name in ([] if names is None else names)]
    # After a fit on an array, LightGBM makes up Column_0, Column_1, ..., and CatBoost 0, 1, ...
    made_up = all(name in (f"Column_{i}", str(i)) for i, name in enumerate(fitted))
    return [] if made_up and not set(fitted) <= set(people) else fitted
