"""Who may take each action of a table.

An action is allowed in a state if all of these hold:

1. Its `when` is true.
2. It has attempts left, and `max_actions` leaves room for it.
3. It changes something, and keeps each column that it changes within its dtype and its bounds.
4. It keeps each derived column within its bounds.
5. It has a chance of success.
6. No missing value blocks one of its changes, unless it has `missing="keep"`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Mask, States, Units
from agency.mdp import Step
from agency.table.action import Action
from agency.table.bounds import ColumnBounds, rounding_error
from agency.table.states import TableStates
from agency.table.transitions import Change, Transitions, split_step


class Eligibility:
    """Tests the conditions above, in that order."""

    def __init__(
        self,
        table: TableStates,
        actions: Mapping[str, Action],
        bounds: ColumnBounds,
        transitions: Transitions,
        max_actions: int | None,
    ) -> None:
        self._table = table
        self._actions = actions
        self._bounds = bounds
        self._transitions = transitions
        self._max_actions = max_actions

    def allowed(self, states: States, step: Step, is_relaxed: bool = False) -> Mask:
        """In which states the step is allowed. `is_relaxed` ignores bounds on derived columns."""
        name, units = split_step(step)
        action = self._actions[name]
        allowed = np.ones(len(states), bool)
        try:
            if action.when is not None:
                answer = self._transitions.call(action, action.when, states)
                answers = pd.array(np.broadcast_to(answer, len(states)), dtype="boolean")
                allowed = answers.to_numpy(bool, na_value=False)
                states = states[allowed]
                units = _units_where(allowed, units)
            allowed[allowed.copy()] = self._can_work(states, action, units, is_relaxed)
        except KeyError as error:
            raise ValueError(f"Action {name!r}: {error.args[0]}") from error
        except (AttributeError, TypeError, ValueError) as error:
            # With no states, functions are run only to see what they read, and some need rows.
            if len(states):
                raise ValueError(f"Action {name!r}: {error}") from error
        return allowed

    def _can_work(
        self, states: States, action: Action, units: Units | int, is_relaxed: bool
    ) -> Mask:
        """Every condition but `when`."""
        changes = {
            name: self._transitions.change(states, action, name, units)
            for name in (*action.add, *action.set)
        }
        works = self._has_attempts_left(states, action) & self._are_valid(states, changes)
        if self._bounds.derived_columns and not is_relaxed and works.any():
            remaining_units = _units_where(works, units)
            works[works.copy()] = self._keeps_derived_bounds(states[works], action, remaining_units)
        if callable(action.chance):  # asked late, since its formula may hold only for such states
            works[works.copy()] = self._has_a_chance(states[works], action)
        if action.missing == "keep":
            return works
        for name, change in changes.items():
            if action.missing is None and (works & change.is_blocked).any():
                dtype = self._table.dtypes[name]
                raise ValueError(
                    f"a missing value keeps it from changing {name!r} ({dtype}) for some people. "
                    'Pass missing="keep" to leave that column as it is and change the others, or '
                    'missing="forbid" to deny them the action.'
                )
            works &= ~change.is_blocked
        return works

    def _has_attempts_left(self, states: States, action: Action) -> Mask:
        """Whether `tries` and `max_actions` allow another attempt. An amount has one attempt."""
        positions = self._table.attempt_positions
        has_attempts = np.ones(len(states), bool)
        if action.tries or action.up_to:
            has_attempts &= states[:, positions[action.name]] < (action.tries or 1)
        if self._max_actions:
            others = [position for name, position in positions.items() if name != action.name]
            has_attempts &= np.count_nonzero(states[:, others], axis=1) < self._max_actions
        return has_attempts

    def _are_valid(self, states: States, changes: Mapping[Any, Change]) -> Mask:
        """Whether some column gets a different value, and all the new values are permitted."""
        any_differs = np.zeros(len(states), bool)
        all_permitted = np.ones(len(states), bool)
        for name, change in changes.items():
            column = self._table.changed_columns[name]
            old = states[:, self._table.column_positions[name]]
            new = change.new
            overflows_dtype = (new < column.low) | (new > column.high)
            all_permitted &= change.has_answer & ~overflows_dtype
            if name in self._bounds:
                all_permitted &= ~self._bounds.forbids(name, column, old, new)
            stays_missing = np.isnan(new) & np.isnan(old)
            any_differs |= (new != old) & ~stays_missing
        return any_differs & all_permitted

    def _keeps_derived_bounds(self, states: States, action: Action, units: Units | int) -> Mask:
        after = self._transitions.after_success(states, action, units)
        is_within = np.ones(len(states), bool)
        for name, column in self._bounds.derived_columns.items():
            old = column.encode(self._table.column(states, name))
            new = column.encode(self._table.column(after, name))
            if column.is_number:
                new = self._bounds.snap(name, new.copy(), rounding_error(column, new))
            is_within &= ~self._bounds.forbids(name, column, old, new)
        return is_within

    def _has_a_chance(self, states: States, action: Action) -> Any:
        """Where an action whose `chance` is a function can succeed."""
        assert callable(action.chance)
        chances = self._transitions.chance(states, action)
        if action.missing is None:
            unanswered = states[np.isnan(chances)]
            if self._transitions.reads_missing_value(action.chance, unanswered).any():
                raise ValueError(
                    "a missing value leaves some people with no chance of success. Fill it in the "
                    'formula, or pass missing="forbid" to deny them the action.'
                )
        return chances > 0


def _units_where(mask: Mask, units: Any) -> Units | int:
    """The units for the states that `mask` selects, if each state has its own."""
    return units[mask] if np.ndim(units) else units
