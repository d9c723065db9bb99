"""Columns that follow from others. They are worked out wherever they are read."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import in_row_order
from agency._util.columns import same_values_as
from agency.table.formulas import Rows, as_numbers

_CLOSE = 1e-5  # the share by which a value may be out after a trip through float32 or a CSV file
_ROUND = "If the column is rounded, round it in the formula too, as with .round(2)."


class Derived:
    """If the table has such a column already, the formula takes on its dtype."""

    def __init__(self, formulas: Mapping[Any, Any], people: pd.DataFrame) -> None:
        if not isinstance(formulas, Mapping) or not all(map(callable, formulas.values())):
            raise TypeError("derived must be a dict from a column's name to a function.")
        self.formulas, self.names = dict(formulas), list(dict.fromkeys([*people, *formulas]))
        self.reads: dict[Any, set[Any]] = {name: set() for name in formulas}
        self.dtypes: dict[Any, Any] = {}
        batch = self.of_table(people)
        for name, values in {name: batch.column(name) for name in formulas}.items():
            if name in people or values.dtype == "category":
                self.dtypes[name] = people.get(name, values).dtype

    def sources(self, *names: Any) -> set[Any]:
        """The stored columns from which these follow."""
        seen = set(names)
        while more := set().union(*(self.reads.get(name, ()) for name in seen)) - seen:
            seen |= more
        return seen - self.reads.keys()

    def of_table(self, rows: pd.DataFrame) -> "Batch":
        return Batch(self, rows.__getitem__, len(rows))

    def check(self, people: pd.DataFrame) -> None:
        """Refuse a table whose own values of these columns say otherwise."""
        batch = self.of_table(people)
        for name in filter(people.__contains__, self.formulas):
            own, values = people[name].reset_index(drop=True), batch.worked_out(name)
            if own.dtype.kind in "biuf":
                numbers = as_numbers(own), as_numbers(values)
                agrees = np.isclose(*numbers, _CLOSE, 0, equal_nan=True)
                if own.dtype.kind == "f" and not agrees.all():
                    agrees |= abs(numbers[0] - numbers[1]) <= self._slack(people, name, numbers[1])
            else:
                agrees = (own.isna() & values.isna()) | own.astype(object).eq(values.astype(object))
            if not agrees.all():
                first = agrees.argmin()
                raise ValueError(
                    f"derived[{name!r}] disagrees with the table for {(~agrees).sum():,} of "
                    f"{len(own):,} people. For {people.index[first]} it gives {values[first]}, and "
                    f"the table has {own[first]}. {_ROUND} Else mend it, or drop the column."
                )

    def _slack(self, people: pd.DataFrame, name: Any, values: Array) -> Array:
        """What the same trip can do through the sources: much, to a difference of large numbers."""
        slack = np.zeros(len(people))
        for source in (n for n in self.sources(name) if people[n].dtype.kind == "f"):
            nudged, own = people.copy(deep=False), people[source]
            nudged[source] = own.where(own.round() == own, own * (1 + _CLOSE))
            slack += abs(as_numbers(self.of_table(nudged).worked_out(name)) - values)
        return slack


class Batch:
    """So many rows, of which `stored` gives each column that is not derived."""

    def __init__(self, derived: Derived, stored: Callable[[Any], pd.Series], size: int) -> None:
        self._derived, self._stored, self._size = derived, stored, size
        self._known: dict[Any, pd.Series | None] = {}  # None while its formula runs

    def column(self, name: Any) -> pd.Series:
        if name not in self._derived.formulas:
            return self._stored(name)
        values, dtype = self.worked_out(name).rename(name), self._derived.dtypes.get(name)
        try:
            return values if dtype is None else same_values_as(dtype, values)
        except ValueError as error:
            raise ValueError(f"{error} {_ROUND} Else give it another dtype.") from None

    def worked_out(self, name: Any) -> pd.Series:
        """The formula's own answer, which it gives once for the batch."""
        if name not in self._known:
            self._known[name] = None
            try:
                answer = in_row_order(lambda part: self._answer(name, part))
                self._known[name] = pd.Series(answer, pd.RangeIndex(self._size))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ValueError(f"derived[{name!r}]: {error.args[0]}") from error
        if (values := self._known[name]) is None:
            raise ValueError("it follows from itself.")
        return values

    def _answer(self, name: Any, part: slice) -> Any:
        def read(own: Any) -> pd.Series:
            values = self.column(own)
            if part != slice(None):
                values = values.iloc[part]
            return values.reset_index(drop=True)

        derived, size = self._derived, len(range(self._size)[part])
        return derived.formulas[name](Rows(read, derived.names, size, derived.reads[name]))
