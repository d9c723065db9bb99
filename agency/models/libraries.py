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
    "statsmodels.Results": lambda results: _statsmodels_names(results.model),
    "statsmodels.ResultsWrapper": lambda results: _statsmodels_names(results.model),
}


def _statsmodels_names(model: Any) -> Any:
    if getattr(model, "formula", None) is not None:  # a formula picks its own columns
        return None
    data = model.data.orig_exog
    if isinstance(data, pd.Series):
        return None if data.name is None else [data.name]
    if data is not None:
        return getattr(data, "columns", None)
    # After remove_data(), the parameters' names are left if they were ever read.
    names = model.exog_names or []
    extra_parameters = getattr(model, "k_extra", 0)  # which come last, and are not columns
    names = names[: len(names) - extra_parameters]
    return names if type(model.data).__name__ == "PandasData" else None


def library_of(model: Any) -> str | None:
    """The model's key in `_COLUMN_NAMES`, such as "xgboost.Booster", if it has one."""
    for base in type(model).__mro__:
        package = base.__module__.partition(".")[0]
        key = f"{package}.{base.__name__}"
        if key in _COLUMN_NAMES:
            return key
    return None


def is_formula(model: Any) -> bool:
    """Whether statsmodels fitted it from a formula, which picks its columns by name."""
    return is_statsmodels(model) and getattr(model.model, "formula", None) is not None


def is_statsmodels(model: Any) -> bool:
    return "statsmodels" in str(library_of(model))


def is_network(model: Any) -> bool:
    """Whether it is a torch module. This never imports torch."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def is_regressor(model: Any) -> bool:
    """Whether the model declares itself one, in scikit-learn's way."""
    if hasattr(model, "__sklearn_tags__") and "sklearn.base" in sys.modules:
        return bool(sys.modules["sklearn.base"].is_regressor(model))
    return False


def library_input(model: Any, rows: pd.DataFrame) -> Any:
    """`rows` as the model's `predict` takes them."""
    if library_of(model) == "xgboost.Booster":
        return sys.modules["xgboost"].DMatrix(rows, enable_categorical=True)
    if is_statsmodels(model) and not is_formula(model):
        return rows.astype(float)  # booleans beside numbers would become an array of objects
    return rows


def library_input_code(model: Any) -> str:
    """What `library_input` does, as code for an error message to show."""
    if library_of(model) == "xgboost.Booster":
        return "xgboost.DMatrix(rows[columns], enable_categorical=True)"
    return "rows[columns]"


def column_names(model: Any) -> list[Any]:
    """The names that the model keeps, if any."""
    library = library_of(model)
    names = _COLUMN_NAMES[library](model) if library else getattr(model, "feature_names_in_", None)
    return [] if names is None else list(names)


def lightgbm_spelling(name: Any) -> str:
    """A column's name as text, as all libraries keep it, with LightGBM's underscores for spaces."""
    return str(name).replace(" ", "_")


def column_count(model: Any) -> int:
    """How many columns the model was fitted on, or 0 if that is unknown."""
    if library_of(model) == "xgboost.Booster":  # it would take absent columns as missing values
        return model.num_features()
    if is_statsmodels(model) and not is_formula(model):
        exog = getattr(model.model, "exog", None)  # gone after remove_data()
        return 0 if exog is None else exog.shape[1]
    return getattr(model, "n_features_in_", None) or 0
