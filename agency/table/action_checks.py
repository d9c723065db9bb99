"""Checks that an action suits the table. What needs no table is checked by `Action` itself."""

from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import States
from agency._util.checks import is_number, shown, unknown
from agency.declarations import Clauses
from agency.table.action import Action
from agency.table.says import wording
from agency.table.states import TableStates


def check_changes(action: Action, table: TableStates) -> None:
    """Raise an error unless each column in `add` and `set` exists, and can take its value."""
    for name, value in {**action.add, **action.set}.items():
        problem = _problem_with_change(table, name, value, is_added=name in action.add)
        if problem:
            raise ValueError(f"Action {action.name!r}: {problem}")


def check_wording(action: Action, table: TableStates, state: States) -> None:
    """Try the action's template on one state.

    This also makes `table` note the columns that the template reads, so that profiles keep them.
    """
    if not isinstance(action.says, str) or not len(state):
        return
    once = Clauses(amounts=np.ones(1, int), before=state, after=state)
    try:
        wording(action.says, table.column, once)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"Action {action.name!r}: says: {error.args[0]}") from error


def _problem_with_change(table: TableStates, name: Any, value: Any, is_added: bool) -> str | None:
    """Why `value` cannot be added to this column, or set in it. None if it can."""
    column = table.changed_columns.get(name)
    if column is None:
        return unknown("column", name, table.dtypes)
    if name in table.derived.formulas:
        return f"column {name!r} is derived. Change the columns that it follows from."
    if isinstance(value, pd.Series | np.ndarray) and value.ndim:
        return (
            f"column {name!r} takes one value or a function, not {shown(value)}. "
            "Put those values in a column, and read it with lambda s: s[column]."
        )
    if is_added and not (column.is_ordered or column.is_quantity):
        return (
            f"cannot add to {name!r} ({column.dtype}). "
            "Use set, or make it float or an ordered category."
        )
    if not is_added and pd.isna(value):
        if column.can_be_missing:
            return None
        return f"column {name!r} ({column.dtype}) cannot hold a missing value."
    if callable(value) or column.is_quantity:  # these are checked when the action is first tried
        return None
    if (column.is_number or is_added) and not is_number(column.constant(value)):
        return f"column {name!r} needs a number, not {shown(value)}."
    if not is_added and not column.is_number and value not in column.codes:
        return (
            f"column {name!r} has an {unknown('level', value, column.levels)} "
            "To use a level that no row has, list it in a category dtype."
        )
    return None
