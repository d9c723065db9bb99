"""How a table's rows become states, and states become rows again.

A state is a row of floats:

    [profile, the columns that actions change..., the attempts used of some actions...]

The *profile* is a row number in a separate table, which holds all the columns that no action
changes. Those are never converted to floats, so they reach the model exactly as they came.

Derived columns are not in the state, but are computed when they are read. The user's table may have
its own value for one, which differs from the formula's in the last digits, and a tree can split
just there. So the profile keeps both starting values. The model gets the table's value for as long
as the formula still gives its starting value.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Positions, States
from agency._util.checks import unknown
from agency._util.columns import Column, Lock, same_values_as
from agency._util.keys import as_category, is_dictionary, row_keys
from agency.table.derived import Batch, Derived
from agency.table.formulas import as_numbers

PROFILE = 0  # its position in a state
_UNCHANGED = 1e-13  # the fraction by which a formula's value may vary with the batch


@dataclass(frozen=True)
class _AtStart:
    """The label, among the profiles' columns, of a derived column's starting value."""

    name: Any
    is_from_table: bool  # or else it is from the formula


class TableStates:
    """Converts between one table's rows and their states.

    Parameters
    ----------
    people : DataFrame
        The table, which fixes the columns and their dtypes.
    features : list
        The columns that the model sees.
    changed : collection
        The columns that actions change.
    counted_actions : iterable of str
        The actions whose attempts a state must count.
    derived : Derived
        The formulas of the derived columns.
    """

    def __init__(
        self,
        people: pd.DataFrame,
        features: list[Any],
        changed: Collection[Any],
        counted_actions: Iterable[str],
        derived: Derived,
    ) -> None:
        # Arrow's dictionary columns are handled as categories, and converted back for the model.
        self._dictionary_dtypes = {
            name: dtype for name, dtype in people.dtypes[features].items() if is_dictionary(dtype)
        }
        people = with_categories(people)
        self.dtypes = people.dtypes.to_dict()
        self.derived = derived

        self._features = pd.Index(list(dict.fromkeys(features)))
        self._derived_features = [name for name in derived.formulas if name in self._features]
        self._derived_floats = [
            name for name in self._derived_features if self.dtypes[name].kind == "f"
        ]
        # The inputs are the stored columns from which the features follow.
        stored_features = [name for name in self._features if name not in derived.formulas]
        unseen_sources = derived.sources(*features) - set(features)
        other_inputs = [name for name in people if name in unseen_sources]
        self._inputs = pd.Index([*stored_features, *other_inputs])

        # In the table's order, so that MDPs with the same actions in another order share states.
        self.changed_columns = {name: Column(people[name]) for name in people if name in changed}
        # Where a state holds each changed column, and each counted action's attempts.
        self.column_positions = _numbered(self.changed_columns, start=PROFILE + 1)
        first_attempts = PROFILE + 1 + len(self.column_positions)
        self.attempt_positions = _numbered(sorted(counted_actions), start=first_attempts)
        self.state_size = first_attempts + len(self.attempt_positions)

        self._columns_read = set(features)
        self._lock = Lock()
        self._reset_profiles(people, list(people))

    # From rows to states.

    def start(self, people: pd.DataFrame) -> States:
        """Each person's state before any action."""
        people = self._conformed(people)
        parts = [self._profile_numbers(self._profile_rows(people)).astype(float)]
        for name, column in self.changed_columns.items():
            values = column.encode(people[name])
            if column.is_number and column.is_whole and (np.abs(values) >= 2**53).any():
                raise ValueError(f"Actions cannot change {name!r}: its integers are 2**53 or more.")
            if column.is_single:
                values = values.astype("f4").astype(str).astype(float)  # float32's 0.1 means 0.1
            parts.append(values)
        attempts = np.zeros((len(people), len(self.attempt_positions)))
        return np.column_stack([*parts, attempts])

    def drop_unread_columns(self, people: pd.DataFrame) -> None:
        """Keep only the columns that have been read so far, so that more people share a profile.

        This numbers the profiles afresh, so any earlier states become invalid.
        """
        needed = self._columns_read | self.derived.sources(*self.derived.formulas)
        self._reset_profiles(people, [name for name in people if name in needed])

    def adopt(self, states: States, source: "TableStates") -> States | None:
        """Another table's states in this one's terms, but for the profile. None if they cannot be.

        Each table has its own order of columns, and its own numbers for levels and dates.
        """
        has_same_columns = set(self.changed_columns) == set(source.changed_columns)
        counts_same_actions = set(self.attempt_positions) == set(source.attempt_positions)
        if not (has_same_columns and counts_same_actions):
            return None
        adopted = states.copy()
        for name, column in self.changed_columns.items():
            if column.is_number and source.changed_columns[name].is_number:
                values = states[:, source.column_positions[name]]
            else:
                values = column.encode(source.column(states, name))
            adopted[:, self.column_positions[name]] = values
        return adopted

    def _conformed(self, people: pd.DataFrame) -> pd.DataFrame:
        """The columns that states need, checked, in the table's dtypes and with a fresh index."""
        needed = [*self._fixed_columns, *self.changed_columns]
        missing = [name for name in needed if name not in people]
        if missing:
            raise ValueError(f"people lacks the columns {missing}.")
        index = people.index
        given_derived = [name for name in self.derived.formulas if name in people]
        people = with_categories(people[[*needed, *given_derived]].reset_index(drop=True))
        for name in needed:
            if people[name].dtype != self.dtypes[name] or self.dtypes[name] == "category":
                people[name] = same_values_as(self.dtypes[name], people[name])
        self.derived.check(people.set_axis(index))
        return people

    def _reset_profiles(self, people: pd.DataFrame, columns: list[Any]) -> None:
        """Start an empty table of profiles, of those of `columns` that never change."""
        changing = {*self.changed_columns, *self.derived.formulas}
        self._fixed_columns = [name for name in columns if name not in changing]
        no_profiles = self._profile_rows(people.head(0))
        self._profiles = no_profiles.set_axis(row_keys(no_profiles))

    def _profile_rows(self, people: pd.DataFrame) -> pd.DataFrame:
        """Each person's fixed columns, and both starting values of each derived float."""
        profiles = people[self._fixed_columns].copy(deep=False)
        batch = self.derived.of_table(people)
        for name in self._derived_floats:
            from_table = from_formula = np.full(len(people), np.nan)
            if name in people and len(people):
                from_table = as_numbers(people[name])
                from_formula = as_numbers(batch.column(name))
            # Equal values are left out, so that such people can share a profile.
            are_equal = from_table == from_formula
            profiles[_AtStart(name, is_from_table=True)] = np.where(are_equal, np.nan, from_table)
            profiles[_AtStart(name, is_from_table=False)] = np.where(
                are_equal, np.nan, from_formula
            )
        return profiles

    def _profile_numbers(self, profiles: pd.DataFrame) -> Positions:
        """Each of these rows' number among the profiles, to which any new ones are added."""
        # The keys are the index, so that a Ctrl-C cannot come between storing rows and keys.
        profiles = profiles.set_axis(row_keys(profiles))
        with self._lock:
            is_new = self._profiles.index.get_indexer(profiles.index) < 0
            if is_new.any():
                new_profiles = profiles[is_new & ~profiles.index.duplicated()]
                self._profiles = pd.concat([self._profiles, new_profiles])
            return self._profiles.index.get_indexer(profiles.index)

    # From states to rows.

    def observe(self, states: States) -> pd.DataFrame:
        """The rows that the model sees."""
        rows = self.completed(self.inputs(states))
        profiles = states[:, PROFILE].astype(int)
        for name in self._derived_floats:
            from_table = self._profiles[_AtStart(name, is_from_table=True)].to_numpy()[profiles]
            from_formula = self._profiles[_AtStart(name, is_from_table=False)].to_numpy()[profiles]
            values = as_numbers(rows[name])
            is_unchanged = np.isclose(values, from_formula, rtol=_UNCHANGED, atol=0)
            if is_unchanged.any():
                values = np.where(is_unchanged, from_table, values)
                rows[name] = pd.Series(values).astype(rows[name].dtype)
        return rows

    def inputs(self, states: States) -> pd.DataFrame:
        """The rows that the model sees, with each derived column replaced by its sources."""
        changed = {
            name: column.decode(states[:, self.column_positions[name]])
            for name, column in self.changed_columns.items()
            if name in self._inputs
        }
        rows = pd.DataFrame(changed, pd.RangeIndex(len(states)), copy=False)
        if len(changed) < len(self._inputs):
            # The fixed columns are taken in one piece, since a table may have thousands of them.
            fixed = self._profiles.take(states[:, PROFILE].astype(int))
            fixed.index = rows.index
            rows = pd.concat([fixed, rows], axis=1)
        return _select_columns(rows, self._inputs)

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The rows that the model sees, from rows such as `inputs` gives."""
        rows = inputs
        if self._derived_features:
            batch = self.derived.of_table(inputs)
            derived = pd.DataFrame({name: batch.column(name) for name in self._derived_features})
            rows = _select_columns(pd.concat([inputs, derived], axis=1), self._features)
        return rows.astype(self._dictionary_dtypes) if self._dictionary_dtypes else rows

    def batch(self, states: States) -> Batch:
        """These states as rows whose columns, derived or not, are built on demand."""
        return Batch(self.derived, partial(self._stored_column, states), len(states))

    def column(self, states: States, name: Any) -> pd.Series:
        """Any one column of these states, in its own dtype."""
        return self.batch(states).column(name)

    def _stored_column(self, states: States, name: Any) -> pd.Series:
        if name in self.changed_columns:
            return self.changed_columns[name].decode(states[:, self.column_positions[name]])
        if name not in self._profiles:
            raise KeyError(unknown("column", name, self.dtypes))
        self._columns_read.add(name)
        values = self._profiles[name].array.take(states[:, PROFILE].astype(int))
        return pd.Series(values, dtype=self.dtypes[name], copy=False)


def with_categories(people: pd.DataFrame) -> pd.DataFrame:
    """The table with each of Arrow's dictionary columns as a pandas category."""
    people = people.copy(deep=False)
    are_dictionaries = people.dtypes.map(is_dictionary).to_numpy(bool)
    for name in people.columns[are_dictionaries]:
        people[name] = as_category(people[name])
    return people


def _numbered(names: Iterable[Any], start: int) -> dict[Any, int]:
    return {name: position for position, name in enumerate(names, start)}


def _select_columns(rows: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """A quicker `rows[names]`. It may change `rows`, so nothing else may refer to that table."""
    positions = _numbered(rows.columns.tolist(), start=0)
    order = [positions[name] for name in names.tolist()]
    if order != list(range(len(positions))):
        rows = rows.take(order, axis=1)
    rows.columns = names
    return rows
