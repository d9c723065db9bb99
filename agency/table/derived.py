"""Derived columns, which follow from other columns by a formula, as a ratio does from its parts.

No state stores a derived column. It is computed whenever it is read, so it is always up to date.
The other columns are called *stored*.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Mask
from agency._util.checks import in_row_order
from agency._util.columns import same_values_as
from agency.table.formulas import Rows, as_numbers

_STORAGE_ERROR = 1e-5  # the fraction by which a value may be out after float32 or a CSV file
_ROUND_IT = "If the column is rounded, round it in the formula too, as with .round(2)."


class Derived:
    """The formulas of a table's derived columns, and the columns that each reads.

    If the table has such a column already, the formula's results take on its dtype.
    """

    def __init__(self, formulas: Mapping[Any, Any], people: pd.DataFrame) -> None:
        if not isinstance(formulas, Mapping) or not all(map(callable, formulas.values())):
            raise TypeError("derived must be a dict from a column's name to a function.")
        self.formulas = dict(formulas)
        self.all_columns = list(dict.fromkeys([*people, *formulas]))
        self.columns_read: dict[Any, set[Any]] = {name: set() for name in formulas}
        self.dtypes: dict[Any, Any] = {}

        # Running the formulas once fills in `columns_read`, and shows the levels of any category.
        batch = self.of_table(people)
        results = {name: batch.column(name) for name in formulas}
        for name, values in results.items():
            if name in people:
                self.dtypes[name] = people[name].dtype
            elif values.dtype == "category":
                self.dtypes[name] = values.dtype

    def sources(self, *names: Any) -> set[Any]:
        """The stored columns from which these columns follow. A stored one follows from itself."""
        found = set(names)
        unexplored = list(found)
        while unexplored:
            for name in self.columns_read.get(unexplored.pop(), set()) - found:
                found.add(name)
                unexplored.append(name)
        return found - self.formulas.keys()

    def of_table(self, rows: pd.DataFrame) -> "Batch":
        return Batch(self, rows.__getitem__, len(rows))

    def check(self, people: pd.DataFrame) -> None:
        """Raise an error if the table has a derived column that disagrees with its formula."""
        batch = self.of_table(people)
        for name in self.formulas:
            if name not in people:
                continue
            given = people[name].reset_index(drop=True)
            computed = batch.formula_result(name)
            agrees = self._agrees(people, name, given, computed)
            if not agrees.all():
                first = agrees.argmin()
                raise ValueError(
                    f"derived[{name!r}] disagrees with the table for {(~agrees).sum():,} of "
                    f"{len(given):,} people. For {people.index[first]} it gives {computed[first]}, "
                    f"and the table has {given[first]}. {_ROUND_IT} Else mend it, or drop the "
                    "column."
                )

    def _agrees(
        self, people: pd.DataFrame, name: Any, given: pd.Series, computed: pd.Series
    ) -> Mask:
        """Whether each of the table's values equals the formula's, apart from storage errors."""
        if given.dtype.kind not in "biuf":
            both_missing = given.isna() & computed.isna()
            return both_missing | given.astype(object).eq(computed.astype(object))
        given_numbers = as_numbers(given)
        computed_numbers = as_numbers(computed)
        agrees = np.isclose(given_numbers, computed_numbers, _STORAGE_ERROR, atol=0, equal_nan=True)
        if given.dtype.kind == "f" and not agrees.all():
            tolerance = self._error_from_sources(people, name, computed_numbers)
            agrees |= abs(given_numbers - computed_numbers) <= tolerance
        return agrees

    def _error_from_sources(self, people: pd.DataFrame, name: Any, computed: Array) -> Array:
        """How far storage errors in its sources can move a formula's result.

        For a difference of large numbers, that is much more than the result's own storage error.
        """
        error = np.zeros(len(people))
        for source in self.sources(name):
            values = people[source]
            if values.dtype.kind != "f":
                continue
            is_whole = values.round() == values
            nudged = people.copy(deep=False)
            nudged[source] = values.where(is_whole, values * (1 + _STORAGE_ERROR))
            nudged_result = as_numbers(self.of_table(nudged).formula_result(name))
            error += abs(nudged_result - computed)
        return error


class Batch:
    """`size` rows whose columns are built on demand. `stored_column(name)` gives a stored one."""

    def __init__(
        self, derived: Derived, stored_column: Callable[[Any], pd.Series], size: int
    ) -> None:
        self._derived = derived
        self._stored_column = stored_column
        self._size = size
        self._results: dict[Any, pd.Series | None] = {}  # None while the formula runs

    def column(self, name: Any) -> pd.Series:
        """Any column, stored or derived, in the table's dtype."""
        if name not in self._derived.formulas:
            return self._stored_column(name)
        values = self.formula_result(name).rename(name)
        dtype = self._derived.dtypes.get(name)
        if dtype is None:
            return values
        try:
            return same_values_as(dtype, values)
        except ValueError as error:
            raise ValueError(f"{error} {_ROUND_IT} Else give it another dtype.") from None

    def formula_result(self, name: Any) -> pd.Series:
        """A derived column in the dtype that its formula gives. It is computed once for a batch."""
        if name not in self._results:
            self._results[name] = None
            try:
                result = in_row_order(partial(self._run_formula, name))
                self._results[name] = pd.Series(result, pd.RangeIndex(self._size))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ValueError(f"derived[{name!r}]: {error.args[0]}") from error
        values = self._results[name]
        if values is None:
            raise ValueError("it follows from itself.")
        return values

    def _run_formula(self, name: Any, part: slice) -> Any:
        """Run a column's formula on this part of the rows."""

        def read_column(source: Any) -> pd.Series:
            values = self.column(source)
            if part != slice(None):
                values = values.iloc[part]
            return values.reset_index(drop=True)

        size = len(range(self._size)[part])
        rows = Rows(read_column, self._derived.all_columns, size, self._derived.columns_read[name])
        return self._derived.formulas[name](rows)
