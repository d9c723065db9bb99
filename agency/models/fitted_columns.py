"""Which columns of a table a model takes, and in which order. If that is in doubt, it refuses."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import unknown
from agency.models.black_box import unboxed
from agency.models.libraries import column_count, column_names, is_formula, is_network, library_of
from agency.models.missing_columns import DERIVE, derived_cure
from agency.models.remote import Service
from agency.models.wrappers import Part, owner, parts

_TRIAL_ROWS = 32  # sent through a model that keeps no names, to see how it reads its columns
_ROUNDING = 1e-6  # of their scores' spread: sums may be taken in another order
_LIST_THEM = "List the columns that it takes, in its own order, as features=[...]."


class _DoubtError(ValueError):
    """What `features` settles."""


def seen_columns(model: Any, people: pd.DataFrame, features: Sequence[Any] | None) -> list[Any]:
    """The columns that the model sees, in the order that it was fitted on."""
    if features is None:
        fitted = _fitted(model, people) or _unnamed(model, people)
        missing = [name for name in fitted if name not in people.columns]
        if not missing:
            return fitted
        raise ValueError(
            f"The model needs an {unknown('column', missing[0], people.columns)} It was fitted on "
            f"{fitted}. {derived_cure(missing, people)} If the table renames some, or the model "
            f"ignores some, say so. {_LIST_THEM}"
        )
    features = [features] if isinstance(features, str) else list(dict.fromkeys(features))
    with suppress(_DoubtError):
        fitted = _fitted(model, people[_present(features, people)])
        if fitted and set(fitted) <= set(features):
            return fitted
    nearest = _nearest_named(model, features)
    names = _names(nearest.model, features) if nearest else []
    count = len(names) if nearest and not nearest.steps else column_count(owner(model))
    is_misplaced = len(names) == len(features) and not _are_in_place(names, features, list(people))
    is_wrong = is_misplaced or count not in (0, len(features))
    if is_wrong and not _picks_by_name(model, people[features].head(_TRIAL_ROWS)):
        raise ValueError(
            f"The model was fitted on {names or f'{count} columns'}, and features is {features}. "
            "List one column for each. Another can stand in only for a name that the table lacks. "
            f"{DERIVE}"
        )
    return features


def _present(features: list[Any], people: pd.DataFrame) -> list[Any]:
    missing = [name for name in features if name not in people.columns]
    if missing:
        problem = unknown("column", missing[0], people.columns)
        raise ValueError(f"The model needs an {problem} {derived_cure(missing, people)}")
    return features


def _nearest_named(model: Any, columns: list[Any]) -> Part | None:
    named = [part for part in parts(model) if _names(part.model, columns)]
    return min(named, key=lambda part: len(part.steps), default=None)


def _fitted(model: Any, people: pd.DataFrame) -> list[Any]:
    """The names that the model or an estimator inside it keeps, as `people` spells them."""
    fitted = _names(owner(model), list(people))
    if not fitted and (nearest := _nearest_named(model, list(people))):
        fitted = _through(nearest.steps, nearest.model, people)
    twins = {_unspaced(name): name for name in people if name not in fitted}
    if any(library_of(part.model) == "lightgbm.Booster" for part in parts(model)):
        for name in filter(twins.__contains__, fitted):
            cause = f"LightGBM spells {twins[name]!r} as {name!r}, and the table has both."
            raise _DoubtError(f"{cause} {_LIST_THEM}")
    return fitted


def _unnamed(model: Any, people: pd.DataFrame) -> list[Any]:
    """The whole table, for a function or for a model that picks its columns by name."""
    inner, columns = owner(model), list(people)
    is_estimator = any(hasattr(inner, method) for method in ("predict", "predict_proba"))
    if is_formula(inner) or not (is_estimator or isinstance(inner, Service) or is_network(inner)):
        return columns
    if not column_count(inner) and _picks_by_name(model, people.head(_TRIAL_ROWS)):
        return columns
    may_fit = column_count(inner) in (0, len(columns)) and not _nearest_named(model, columns)
    guess = f" If these are right, write features={columns}." * may_fit
    raise _DoubtError(f"The model keeps no names of its columns. {_LIST_THEM}{guess}")


def _picks_by_name(model: Any, rows: pd.DataFrame) -> bool:
    """Whether the model tells these rows apart, and does the same when every column is moved."""
    if model is not unboxed(model) or isinstance(model, Service) or library_of(owner(model)):
        return False  # its queries are paid for, or it is known to read by position
    ask = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
    try:
        first, *others = (np.asarray(ask(own), float) for own in (rows.copy(), *_shuffled(rows)))
        spread = np.ptp(first, axis=0).max()
        return bool(abs(first - others).max() < _ROUNDING * spread)
    except Exception:  # a model that gets the wrong columns may raise anything
        return False


def _shuffled(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Reversed, every two columns change their order. Rotated, every column changes its place."""
    places = np.arange(rows.shape[1])
    return [rows.take(order, axis=1) for order in (places[::-1], np.roll(places, 1))]


def _through(steps: tuple[Any, ...], model: Any, people: pd.DataFrame) -> list[Any]:
    """The columns from which these steps, which keep no names, make those of `model`."""
    names, columns = _names(model, list(people)), list(people)
    shared = [name for name in names if name in columns]
    rest = [name for name in columns if name not in names]
    doubt = _DoubtError(
        f"A {type(model).__name__} inside the model was fitted on {names}, but the model does not "
        f"say which columns it takes itself. {_LIST_THEM}"
    )
    if None in steps:
        return columns if names == [name for name in columns if name in names] else []
    orders = [columns, shared + rest, shared]  # the least change first
    tried = [(order, _arriving(steps, model, people[order].head(_TRIAL_ROWS))) for order in orders]
    if not (fitting := [(order, rows) for order, rows in tried if rows is not None]):
        raise doubt
    # A step may put its own labels on whatever it gets, and then only the values show the order.
    order, rows = fitting[0 if rest or fitting[0][1].equals(fitting[-1][1]) else -1]
    moved = _arriving(steps, model, people[order[::-1]].head(_TRIAL_ROWS))
    if shared != names and moved is not None and not moved.equals(rows):
        raise doubt
    return order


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
    fitted = [spelling.get(name, name) for name in column_names(model)]
    # After a fit on an array, LightGBM makes up Column_0, Column_1, ..., and CatBoost 0, 1, ...
    made_up = all(name in (f"Column_{i}", str(i)) for i, name in enumerate(fitted))
    return [] if made_up and not set(fitted) <= set(columns) else fitted


def _unspaced(name: Any) -> str:
    """Libraries turn names into text, and LightGBM puts underscores for spaces."""
    return str(name).replace(" ", "_")


def _letters(name: Any) -> str:
    return "".join(filter(str.isalnum, str(name))).casefold()


def _are_in_place(names: list[Any], features: list[Any], columns: list[Any]) -> bool:
    """Each feature is the model's own name for that place, or else both are new to the other."""
    known, listed, held = (list(map(_letters, own)) for own in (names, features, columns))
    pairs = zip(known, listed, strict=True)
    return all(old == new or (old not in held and new not in known) for old, new in pairs)
