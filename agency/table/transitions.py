"""What actions do to the states of a table. This is T(s, a).

Values are encoded as floats, as in a state, with NaN for a missing value. Whether an action may be
taken at all is the job of `eligibility.py`.
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask, Probabilities, States, Units
from agency._util.checks import in_row_order, is_number
from agency._util.columns import Column
from agency.mdp import Outcomes, Step
from agency.table.action import Action
from agency.table.bounds import ColumnBounds, rounding_error
from agency.table.formulas import Rows, as_numbers
from agency.table.states import TableStates
from agency.table.sums import Sums


class Change(NamedTuple):
    """What an action does to one column, in each state."""

    new: Array
    has_answer: Mask | np.bool_  # False where the action's function gave no value
    is_blocked: Mask | np.bool_  # by a missing value, so that the column stays as it was


class Transitions:
    """Applies a table's actions to its states.

    `people` and some of their states, `sample`, show the sizes of the numbers that will be added.
    """

    def __init__(
        self,
        table: TableStates,
        actions: Mapping[str, Action],
        bounds: ColumnBounds,
        people: pd.DataFrame,
        sample: States,
    ) -> None:
        self._table = table
        self._actions = actions
        self._bounds = bounds
        # The columns that each action's functions have read so far.
        self.columns_read: dict[str, set[Any]] = {name: set() for name in actions}
        self._sums = {
            name: self._sums_for(name, column.encode(people[name]), sample)
            for name, column in table.changed_columns.items()
            if not column.is_whole
        }

    def transition(self, states: States, step: Step) -> Outcomes:
        """The next states. A stochastic action gives success and failure, with probabilities."""
        name, units = split_step(step)
        action = self._actions[name]
        position = self._table.attempt_positions.get(name)
        if position is not None:
            # If attempts are not limited, it matters only whether there has been one.
            states = states.copy()
            states[:, position] = np.minimum(states[:, position] + 1, action.tries or 1)
        if action.chance == 1:
            return self.after_success(states, action, units)
        chance = self.chance(states, action)
        return [(chance, self.after_success(states, action)), (1 - chance, states)]

    def chance(self, states: States, action: Action) -> Probabilities | float:
        """The probability of success. It is NaN where the action's function has no answer."""
        if not callable(action.chance):
            return action.chance
        answer = as_numbers(self.call(action, action.chance, states))
        chances = np.broadcast_to(answer, len(states))
        invalid = chances[(chances < 0) | (chances > 1)]
        if len(invalid):
            raise ValueError(f"chance must give numbers from 0 to 1, not {invalid[0]:g}.")
        return chances

    def after_success(self, states: States, action: Action, units: Units | int = 1) -> States:
        """The states with all of the action's changes made. Attempts are not counted here."""
        after = states.copy()
        for name in (*action.add, *action.set):
            position = self._table.column_positions[name]
            after[:, position] = self.change(states, action, name, units).new
        return after

    def change(self, states: States, action: Action, name: Any, units: Units | int) -> Change:
        """What the action does to one column.

        A missing result is *explained* if the action added to a missing value, or if its function
        read one. Any other missing result means that the function has no answer for that state.
        """
        column = self._table.changed_columns[name]
        old = states[:, self._table.column_positions[name]]
        is_added = name in action.add
        declared = action.add[name] if is_added else action.set[name]
        is_function = callable(declared)
        value = self.call(action, declared, states) if is_function else column.constant(declared)
        if not is_added:
            new = self._set(name, old, value, is_function)
        elif column.is_ordered:
            new = self._add_number(name, old, value, units, is_function)
        else:
            new = _add_quantity(column, old, value, units if action.up_to else None)

        is_missing = np.isnan(new)
        sets_a_constant = not is_added and not is_function  # which may be None, on purpose
        if sets_a_constant or not is_missing.any():
            return Change(new, has_answer=np.True_, is_blocked=np.False_)
        is_explained = is_missing & np.isnan(old) & is_added
        if is_function:
            is_explained[is_missing] |= self.reads_missing_value(declared, states[is_missing])
        # `set` may copy a missing value, if the column can hold one.
        is_blocked = is_explained & (is_added or not column.can_be_missing)
        return Change(np.where(is_blocked, old, new), is_explained | ~is_missing, is_blocked)

    def _set(self, name: Any, old: Array, value: Any, is_function: bool) -> Array:
        column = self._table.changed_columns[name]
        if not column.is_number:
            if np.ndim(value) == 0 and value in column.codes:
                return np.full(len(old), column.codes[value], float)
            values = value if np.ndim(value) else [value]
            return np.broadcast_to(column.encode(values), len(old))
        new = np.broadcast_to(_checked_numbers(name, column, value), len(old)).astype(float)
        if column.is_single:  # the same float32 is no change
            new = np.where(new.astype("f4") == old.astype("f4"), old, new)
        if column.is_whole or not is_function:
            return new
        tolerance = rounding_error(column, np.fmax(abs(old), abs(new)))
        return self._bounds.snap(name, new, tolerance)

    def _add_number(
        self, name: Any, old: Array, value: Any, units: Units | int, is_function: bool
    ) -> Array:
        """Add to a column of numbers, or to the codes of an ordered category."""
        column = self._table.changed_columns[name]
        per_unit = _checked_numbers(name, column, value)
        if column.is_whole:
            return old + per_unit * units
        new, tolerance = self._sums[name].add(old, per_unit * units)
        if column.is_single and is_function:  # the function worked in float32
            half_a_unit = abs(per_unit) / 2
            tolerance = np.fmax(tolerance, np.fmin(rounding_error(column, old), half_a_unit))
        return self._bounds.snap(name, new, tolerance)

    def _sums_for(self, name: Any, values: Array, sample: States) -> Sums:
        """The rounding of a float column's sums, which depends on all that actions add to it."""
        constant_steps = []
        computed_steps = []
        for action in self._actions.values():
            if callable(action.add.get(name)):
                # The function is tried on everyone, since an action may become allowed only later.
                # It may fail where `when` forbids it. Any other mistake is reported later.
                with suppress(Exception), warnings.catch_warnings(action="ignore"):
                    steps = self.call(action, action.add[name], sample)
                    computed_steps.append(as_numbers(steps))
            elif name in action.add:
                constant_steps.append(action.add[name])
        return Sums(values, constant_steps, computed_steps)

    # Calls to the user's functions.

    def call(self, action: Action, function: Callable[[Any], Any], states: States) -> Any:
        """The result of one of the action's functions: one value, or one for each state."""
        columns_read = self.columns_read[action.name]
        result = in_row_order(lambda part: function(self._rows(states[part], columns_read)))
        if np.ndim(result) and len(result) not in (1, len(states)):
            raise ValueError(
                f"its function gave {len(result)} values for {len(states)} rows. Read columns "
                "from the function's argument, as in lambda s: s['x'], not from your own table."
            )
        return result

    def reads_missing_value(self, function: Callable[[Any], Any], states: States) -> Mask:
        """Whether each state has a missing value in any column that the function reads."""
        columns_read: set[Any] = set()
        if len(states):
            function(self._rows(states, columns_read))
        has_missing = np.zeros(len(states), bool)
        for name in columns_read:
            has_missing |= self._table.column(states, name).isna().to_numpy(bool)
        return has_missing

    def _rows(self, states: States, columns_read: set[Any]) -> Rows:
        batch = self._table.batch(states)
        return Rows(batch.column, list(self._table.dtypes), len(states), columns_read)


def split_step(step: Step) -> tuple[str, Any]:
    """A step's action and its units, which are one number or one for each state."""
    return (step, 1) if isinstance(step, str) else step


def _add_quantity(column: Column, old: Array, value: Any, units: Units | int | None) -> Array:
    """Add to dates, durations or Decimals, in their own arithmetic. Only an amount has `units`."""
    if units is not None:
        value = np.asarray(value, object) * np.asarray(units, object)
    if np.ndim(value) and len(value) == len(old):
        value = pd.Series(value, dtype=object if column.dtype == object else None)
    return column.encode(column.decode(old) + value)


def _checked_numbers(name: Any, column: Column, value: Any) -> Any:
    """A number or an array of floats, which must be whole if the column is."""
    numbers = value if is_number(value) else as_numbers(value)
    if column.is_whole and np.any(np.asarray(numbers) % 1 > 0):
        raise ValueError(
            f"column {name!r} ({column.dtype}) takes whole numbers. Round, or make it float."
        )
    return numbers
