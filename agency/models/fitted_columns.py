"""Works out which columns of a table a model takes, and in which order.

A model that gets its columns in the wrong order may give wrong scores without any error. So the
columns come from the names that the model kept when it was fitted, even inside a wrapper. If they
are in doubt, the user must list them as `features`, and that list is checked against the model.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import unknown
from agency.models.black_box import unboxed
from agency.models.libraries import (
    column_count,
    column_names,
    is_formula,
    is_network,
    library_of,
    lightgbm_spelling,
)
from agency.models.missing_columns import DERIVE, derived_cure
from agency.models.remote import Service
from agency.models.wrappers import Part, owner, parts

_PROBE_ROWS = 32  # sent through a model that keeps no names, to see how it reads its columns
_ROUNDING = 1e-6  # as a fraction of those rows' range of scores, since sums may change their order
_LIST_THEM = "List the columns that it takes, in its own order, as features=[...]."


class _AmbiguousColumnsError(ValueError):
    """The model's columns are in doubt, which the user can settle with `features`."""


def seen_columns(model: Any, people: pd.DataFrame, features: Sequence[Any] | None) -> list[Any]:
    """The columns that the model sees, in the order that it was fitted on."""
    if features is None:
        return _inferred_columns(model, people)
    listed = [features] if isinstance(features, str) else list(dict.fromkeys(features))
    _check_present(listed, people)
    with suppress(_AmbiguousColumnsError):
        fitted = _fitted_columns(model, people[listed])
        if fitted and set(fitted) <= set(listed):
            return fitted
    _check_listed_columns(model, people, listed)
    return listed


def _inferred_columns(model: Any, people: pd.DataFrame) -> list[Any]:
    fitted = _fitted_columns(model, people) or _all_columns_if_safe(model, people)
    missing = [name for name in fitted if name not in people.columns]
    if missing:
        raise ValueError(
            f"The model needs an {unknown('column', missing[0], people.columns)} It was fitted on "
            f"{fitted}. {derived_cure(missing, people)} If the table renames some, or the model "
            f"ignores some, say so. {_LIST_THEM}"
        )
    return fitted


def _check_present(features: list[Any], people: pd.DataFrame) -> None:
    missing = [name for name in features if name not in people.columns]
    if missing:
        problem = unknown("column", missing[0], people.columns)
        raise ValueError(f"The model needs an {problem} {derived_cure(missing, people)}")


def _check_listed_columns(model: Any, people: pd.DataFrame, features: list[Any]) -> None:
    """Raise an error if `features` has the wrong length or order, as far as the model shows."""
    named_part = _nearest_named_part(model, features)
    names = _kept_names(named_part.model, features) if named_part else []
    gets_rows_directly = named_part is not None and not named_part.steps
    count = len(names) if gets_rows_directly else column_count(owner(model))
    has_wrong_length = count not in (0, len(features))
    is_misplaced = len(names) == len(features) and not _are_in_place(names, features, list(people))
    if not (has_wrong_length or is_misplaced):
        return
    if not _picks_by_name(model, people[features].head(_PROBE_ROWS)):
        fitted_on = names or f"{count} columns"
        raise ValueError(
            f"The model was fitted on {fitted_on}, and features is {features}. "
            "List one column for each. Another can stand in only for a name that the table lacks. "
            f"{DERIVE}"
        )


def _are_in_place(names: list[Any], features: list[Any], columns: list[Any]) -> bool:
    """Whether each feature is the model's name for that position, or a plausible renaming of it.

    A renaming is plausible if the table lacks the model's name, and the model lacks the feature's.
    """
    fitted_names = [_letters(name) for name in names]
    listed_names = [_letters(name) for name in features]
    table_names = [_letters(name) for name in columns]
    for fitted, listed in zip(fitted_names, listed_names, strict=True):
        is_renamed = fitted not in table_names and listed not in fitted_names
        if fitted != listed and not is_renamed:
            return False
    return True


def _letters(name: Any) -> str:
    """A name without its case, spacing or punctuation."""
    return "".join(filter(str.isalnum, str(name))).casefold()


# Models that keep the names of their columns.


def _fitted_columns(model: Any, people: pd.DataFrame) -> list[Any]:
    """The names that the model or an estimator inside it keeps, as `people` spells them."""
    fitted = _kept_names(owner(model), list(people))
    if not fitted:
        named_part = _nearest_named_part(model, list(people))
        if named_part:
            fitted = _columns_before_steps(named_part, people)
    if any(library_of(part.model) == "lightgbm.Booster" for part in parts(model)):
        _check_lightgbm_spelling(fitted, people)
    return fitted


def _check_lightgbm_spelling(fitted: list[Any], people: pd.DataFrame) -> None:
    """Raise an error if a fitted name could stand for either of two columns, as "a_b" for "a b"."""
    other_columns = {lightgbm_spelling(name): name for name in people if name not in fitted}
    for name in fitted:
        if name in other_columns:
            raise _AmbiguousColumnsError(
                f"LightGBM spells {other_columns[name]!r} as {name!r}, and the table has both. "
                f"{_LIST_THEM}"
            )


def _kept_names(estimator: Any, columns: list[Any]) -> list[Any]:
    """The names that this very estimator keeps, spelled as in `columns`. There may be none."""
    spellings = {lightgbm_spelling(name): name for name in columns}
    spellings.update({name: name for name in columns})
    names = [spellings.get(name, name) for name in column_names(estimator)]
    # After a fit on an array, LightGBM makes up Column_0, Column_1, ..., and CatBoost 0, 1, ...
    look_made_up = all(name in (f"Column_{i}", str(i)) for i, name in enumerate(names))
    if look_made_up and not set(names) <= set(columns):
        return []
    return names


def _nearest_named_part(model: Any, columns: list[Any]) -> Part | None:
    """Of the estimators in the model that keep names, the one behind the fewest steps."""
    named_parts = [part for part in parts(model) if _kept_names(part.model, columns)]
    return min(named_parts, key=lambda part: len(part.steps), default=None)


def _columns_before_steps(part: Part, people: pd.DataFrame) -> list[Any]:
    """The table's columns from which a part's steps, which keep no names, make the part's columns.

    A few orders are tried on the first rows of the table, to see which arrives correctly.
    """
    columns = list(people)
    names = _kept_names(part.model, columns)
    if None in part.steps:  # an unknown wrapper cannot be tried, so it gets the table as it is
        is_in_table_order = names == [name for name in columns if name in names]
        return columns if is_in_table_order else []

    ambiguous = _AmbiguousColumnsError(
        f"A {type(part.model).__name__} inside the model was fitted on {names}, but the model does "
        f"not say which columns it takes itself. {_LIST_THEM}"
    )
    shared = [name for name in names if name in columns]
    others = [name for name in columns if name not in names]
    working_orders = []
    arrivals = []
    for order in (columns, shared + others, shared):  # the least change first
        arrived = _after_steps(part, people[order].head(_PROBE_ROWS))
        if arrived is not None:
            working_orders.append(order)
            arrivals.append(arrived)
    if not working_orders:
        raise ambiguous

    # A step may put its own labels on whatever it gets, and then only the values show the order.
    first_is_right = bool(others) or arrivals[0].equals(arrivals[-1])
    chosen = 0 if first_is_right else -1
    order = working_orders[chosen]
    arrived_reversed = _after_steps(part, people[order[::-1]].head(_PROBE_ROWS))
    order_matters = arrived_reversed is not None and not arrived_reversed.equals(arrivals[chosen])
    if order_matters and shared != names:
        raise ambiguous
    return order


def _after_steps(part: Part, rows: pd.DataFrame) -> pd.DataFrame | None:
    """What the part's steps make of these rows, or None unless that has its columns in order."""
    try:
        for step in part.steps:
            rows = step.transform(rows)
        columns = list(rows.columns)
        return rows if _kept_names(part.model, columns) == columns else None
    except Exception:  # a step that gets the wrong columns may raise anything
        return None


# Models that keep none.


def _all_columns_if_safe(model: Any, people: pd.DataFrame) -> list[Any]:
    """The whole table, for a function or a model that picks its columns by name. Else an error."""
    estimator = owner(model)
    columns = list(people)
    may_read_by_position = (
        hasattr(estimator, "predict")
        or hasattr(estimator, "predict_proba")
        or isinstance(estimator, Service)
        or is_network(estimator)
    )
    if is_formula(estimator) or not may_read_by_position:
        return columns
    count = column_count(estimator)
    if not count and _picks_by_name(model, people.head(_PROBE_ROWS)):
        return columns
    message = f"The model keeps no names of its columns. {_LIST_THEM}"
    if count in (0, len(columns)) and not _nearest_named_part(model, columns):
        message += f" If these are right, write features={columns}."
    raise _AmbiguousColumnsError(message)


def _picks_by_name(model: Any, rows: pd.DataFrame) -> bool:
    """Whether the model tells these rows apart, and scores them alike with their columns moved."""
    queries_are_counted = model is not unboxed(model) or isinstance(model, Service)
    reads_by_position = library_of(owner(model)) is not None
    if queries_are_counted or reads_by_position:
        return False
    predict = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
    try:
        tables = [rows.copy(), *_with_columns_moved(rows)]
        scores, *moved_scores = [np.asarray(predict(table), float) for table in tables]
        score_range = np.ptp(scores, axis=0).max()
        return bool(abs(scores - moved_scores).max() < _ROUNDING * score_range)
    except Exception:  # a model that gets the wrong columns may raise anything
        return False


def _with_columns_moved(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The table reversed, which swaps every two columns, and rotated, which moves every column."""
    positions = np.arange(rows.shape[1])
    return [rows.take(positions[::-1], axis=1), rows.take(np.roll(positions, 1), axis=1)]
