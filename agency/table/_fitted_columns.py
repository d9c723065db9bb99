"""Which columns of a table a model was fitted on, and in which order."""

from typing import Any

import pandas as pd

from agency.table._libraries import column_names, library_of
from agency.table._wrappers import parts

_TRIAL_ROWS = 5  # sent through a Pipeline's first steps, to see which columns come out


def fitted_columns(model: Any, people: pd.DataFrame) -> tuple[list[Any], str]:
    """The columns as `people` spells them, or none if unknown, and any reason to doubt them."""
    inside, columns = list(parts(model)), list(people)
    model, libraries = inside[0].model, {library_of(part.model) for part in inside}
    fitted, doubt = _names(model, columns), ""
    if library_of(model) and _are_renamed(fitted, columns):
        return columns, f"The model was fitted on {fitted}, and gets {columns} in their place."
    if "statsmodels" in str(library_of(model)) and column_names(model) == []:
        return [], f"The model has lost its columns' names with its data, and gets {columns}."
    if not fitted and (named := [part for part in inside if _names(part.model, columns)]):
        nearest = min(named, key=lambda part: len(part.steps))
        fitted, doubt = _through(nearest.steps, nearest.model, people)
    twins = [name for name in columns if name not in fitted and _unspaced(name) in fitted]
    if twins and "lightgbm.Booster" in libraries:
        doubt = f"LightGBM spells {twins[0]!r} as {_unspaced(twins[0])!r}, and gets the latter."
    return fitted, doubt


def _through(steps: tuple[Any, ...], model: Any, people: pd.DataFrame) -> tuple[list[Any], str]:
    """The columns from which these steps, which keep no names, make those of `model`."""
    names, columns = _names(model, list(people)), list(people)
    doubt = f"A {type(model).__name__} inside the model was fitted on {names}, but the model "
    doubt += f"does not say which columns it takes itself, and gets {columns}."
    shared = [name for name in names if name in columns]
    rest = [name for name in columns if name not in names]
    if None in steps:
        return [], doubt * (shared != [name for name in columns if name in names])
    orders = [columns, shared + rest, shared]  # the least change first
    tried = [(order, _arriving(steps, model, people[order].head(_TRIAL_ROWS))) for order in orders]
    if not (fitting := [(order, rows) for order, rows in tried if rows is not None]):
        return [], doubt
    # A step may put its own labels on whatever it gets, and then only the values show the order.
    return fitting[0 if rest or fitting[0][1].equals(fitting[-1][1]) else -1][0], ""


def _arriving(steps: tuple[Any, ...], model: Any, rows: pd.DataFrame) -> pd.DataFrame | None:
    """What the steps make of these rows, if that has the model's columns in the model's order."""
    try:
        for step in steps:
            rows = step.transform(rows)
        return rows if _names(model, list(rows.columns)) == list(rows.columns) else None
    except Exception:  # a step that gets the wrong columns may raise anything
        return None


def _names(model: Any, columns: list[Any]) -> list[Any]:
    """The names that this very estimator keeps, spelled as in `columns`."""
    spelling = {_unspaced(name): name for name in columns} | {name: name for name in columns}
    fitted = [spelling.get(name, name) for name in column_names(model) or []]
    # After a fit on an array, LightGBM makes up Column_0, Column_1, ..., and CatBoost 0, 1, ...
    made_up = all(name in (f"Column_{i}", str(i)) for i, name in enumerate(fitted))
    return [] if made_up and not set(fitted) <= set(columns) else fitted


def _unspaced(name: Any) -> str:
    """Libraries turn names into text, and LightGBM puts underscores for spaces."""
    return str(name).replace(" ", "_")


def _are_renamed(fitted: list[Any], columns: list[Any]) -> bool:
    """Some names differ, and each name that the two share is in the same place."""
    if len(fitted) != len(columns) or fitted == columns:
        return False
    return all(old == new or old not in columns for old, new in zip(fitted, columns, strict=True))
