"""How a table's rows become states, and states become rows again.

A state is [profile, the columns that actions change, the tries that are used]. The profile numbers
a row of all the other columns. Those are never converted, so they reach the model as they came.
A table's derived column may differ from its formula in the last digits, and a tree can split just
there. So the profile keeps both values, and the model gets the table's until the formula's moves.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import unknown
from agency._util.columns import Column, Lock, same_values_as
from agency._util.keys import as_category, is_dictionary, row_keys
from agency.table.derived import Batch, Derived
from agency.table.formulas import as_numbers

_UNMOVED = 1e-13  # the share by which a formula's value may change with the batch


@dataclass(frozen=True)
class _AtStart:
    """The label of a derived column's value in the profile: the table's own, or the formula's."""

    name: Any
    is_own: bool


class States:
    """Actions change the columns `targets`, and the tries of the `counted` actions are kept."""

    def __init__(
        self,
        people: pd.DataFrame,
        features: list[Any],
        targets: Collection[Any],
        counted: Iterable[str],
        derived: Derived,
    ) -> None:
        dtypes = people.dtypes[features]
        self._dictionaries = {name: own for name, own in dtypes.items() if is_dictionary(own)}
        people = with_categories(people)
        self.dtypes, self._labels = people.dtypes.to_dict(), pd.Index(list(dict.fromkeys(features)))
        self.derived, hidden = derived, derived.sources(*features) - {*features}
        inputs = [name for name in self._labels if name not in derived.formulas]
        self._inputs = pd.Index([*inputs, *(name for name in people if name in hidden)])
        # In the table's order, so that MDPs with the same actions in another order share states.
        self._changed = {name: Column(people[name]) for name in people if name in targets}
        self.changed = frozenset(self._changed)
        self._position = {name: position for position, name in enumerate(self._changed, 1)}
        self._tries = {name: at for at, name in enumerate(sorted(counted), 1 + len(self._changed))}
        shown = (name for name in derived.formulas if name in self._labels)
        self._floats = [name for name in shown if self.dtypes[name].kind == "f"]
        self._read, self._lock = set(features), Lock()
        self._reset_profiles(people, list(people))

    def _reset_profiles(self, people: pd.DataFrame, columns: list[Any]) -> None:
        moving = {*self._changed, *self.derived.formulas}
        self._fixed = [name for name in columns if name not in moving]
        fixed = self._profile_rows(people.head(0))
        self._profiles = fixed.set_axis(row_keys(fixed))

    def _profile_rows(self, people: pd.DataFrame) -> pd.DataFrame:
        """Both values are left out where they are equal, so that such people share a profile."""
        fixed, batch = people[self._fixed].copy(deep=False), self.derived.of_table(people)
        for name in self._floats:
            own = values = np.full(len(people), np.nan)
            if name in people and len(people):
                own, values = as_numbers(people[name]), as_numbers(batch.column(name))
            for is_own, kept in [(True, own), (False, values)]:
                fixed[_AtStart(name, is_own)] = np.where(own == values, np.nan, kept)
        return fixed

    def _profile_numbers(self, fixed: pd.DataFrame) -> Array:
        """Rows and keys are stored in one step, so that a Ctrl-C cannot come between them."""
        fixed = fixed.set_axis(row_keys(fixed))
        with self._lock:
            if (new := self._profiles.index.get_indexer(fixed.index) < 0).any():
                self._profiles = pd.concat([self._profiles, fixed[new & ~fixed.index.duplicated()]])
            return self._profiles.index.get_indexer(fixed.index).astype(float)

    def start(self, people: pd.DataFrame) -> Array:
        needed = [*self._fixed, *self._changed]
        if missing := [name for name in needed if name not in people]:
            raise ValueError(f"people lacks the columns {missing}.")
        labels, shown = people.index, [name for name in self.derived.formulas if name in people]
        people = with_categories(people[[*needed, *shown]].reset_index(drop=True))
        for name in needed:
            if people[name].dtype != self.dtypes[name] or self.dtypes[name] == "category":
                people[name] = same_values_as(self.dtypes[name], people[name])
        self.derived.check(people.set_axis(labels))
        columns = [self._profile_numbers(self._profile_rows(people))]
        for name, column in self._changed.items():
            values = column.encode(people[name])
            if column.is_number and column.is_whole and (np.abs(values) >= 2**53).any():
                raise ValueError(f"Actions cannot change {name!r}: its integers are 2**53 or more.")
            if column.is_single:
                values = values.astype("f4").astype(str).astype(float)  # float32's 0.1 means 0.1
            columns.append(values)
        return np.column_stack([*columns, np.zeros((len(people), len(self._tries)))])

    def adopt(self, states: Array, source: "States") -> Array | None:
        """Another table's states in this one's terms, but for the profile. None if they cannot be.

        Each table has its own order of columns, and its own numbers for levels and dates.
        """
        if set(self._changed) != set(source._changed) or set(self._tries) != set(source._tries):
            return None
        adopted = states.copy()
        for name, column in self._changed.items():
            values = states[:, source._position[name]]
            if not (column.is_number and source._changed[name].is_number):
                values = column.encode(source.column(states, name))
            adopted[:, self._position[name]] = values
        return adopted

    def batch(self, states: Array) -> Batch:
        return Batch(self.derived, partial(self._stored, states), len(states))

    def column(self, states: Array, name: Any) -> pd.Series:
        return self.batch(states).column(name)

    def _stored(self, states: Array, name: Any) -> pd.Series:
        if name in self._changed:
            return self._changed[name].decode(states[:, self._position[name]])
        if name not in self._profiles:
            raise KeyError(unknown("column", name, self.dtypes))
        self._read.add(name)
        values = self._profiles[name].array.take(states[:, 0].astype(int))
        return pd.Series(values, dtype=self.dtypes[name], copy=False)

    def observe(self, states: Array) -> pd.DataFrame:
        rows, who = self.completed(self.inputs(states)), states[:, 0].astype(int)
        for name in self._floats:
            own, first = (self._profiles[_AtStart(name, b)].to_numpy()[who] for b in (True, False))
            values = as_numbers(rows[name])
            if (is_unmoved := np.isclose(values, first, _UNMOVED, 0)).any():
                rows[name] = pd.Series(np.where(is_unmoved, own, values)).astype(rows[name].dtype)
        return rows

    def inputs(self, states: Array) -> pd.DataFrame:
        """The fixed columns are taken in one piece, since a table may have thousands of them."""
        changed = {
            name: column.decode(states[:, self._position[name]])
            for name, column in self._changed.items()
            if name in self._inputs
        }
        rows = pd.DataFrame(changed, pd.RangeIndex(len(states)), copy=False)
        if len(changed) < len(self._inputs):
            fixed = self._profiles.take(states[:, 0].astype(int))
            fixed.index = rows.index
            rows = pd.concat([fixed, rows], axis=1)
        return _picked(rows, self._inputs)

    def completed(self, inputs: pd.DataFrame) -> pd.DataFrame:
        if names := [name for name in self.derived.formulas if name in self._labels]:
            batch = self.derived.of_table(inputs)
            derived = pd.DataFrame({name: batch.column(name) for name in names})
            inputs = _picked(pd.concat([inputs, derived], axis=1), self._labels)
        return inputs.astype(self._dictionaries) if self._dictionaries else inputs


def _picked(rows: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """These columns of a table that nothing else refers to."""
    places = {name: place for place, name in enumerate(rows.columns.tolist())}
    order = [places[name] for name in names.tolist()]
    if order != list(range(len(places))):
        rows = rows.take(order, axis=1)
    rows.columns = names
    return rows


def with_categories(people: pd.DataFrame) -> pd.DataFrame:
    people = people.copy(deep=False)
    for name in people.columns[people.dtypes.map(is_dictionary).to_numpy(bool)]:
        people[name] = as_category(people[name])
    return people
