"""Words an action for a letter, from its `says`: a function of the amount, or a template.

A template's fields are {amount}, {before[column]} and {after[column]}. Those for `amount` and
`after` are *targets*, since they tell a person how much to do.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from string import Formatter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, States, first_of_each
from agency._util.keys import row_keys
from agency._util.wording import cells_of, in_words, times
from agency.declarations import Clauses
from agency.table.targets import in_full, rounded_away

ReadColumn = Callable[[States, Any], pd.Series]  # (states, a column's name) -> its values

_FIELD = re.compile(r"amount|(?:before|after)\[([^]]+)\]")
# To reach a rounded target, try these multiples of the extra units that a straight line suggests,
# since a derived column may be curved.
_STRETCHES = (1, 2, 4)
_FEW_VALUES = 20  # formatting this many takes less time than finding the distinct ones
_UNIT_DIGITS = 6  # a smaller fraction of a unit is rounding error


class _Field(NamedTuple):
    """One pair of braces in a template, such as {after[debt]:,.0f}."""

    source: str  # "amount", "before" or "after"
    column: Any
    format_spec: str
    conversion: str | None


@lru_cache
def _parts(template: str) -> tuple[str | _Field, ...]:
    """A template's literal text and its fields, in order."""
    parts: list[str | _Field] = []
    for literal, name, format_spec, conversion in Formatter().parse(template):
        parts.append(literal)
        if name is None:
            continue
        if not _FIELD.fullmatch(name):
            raise ValueError(f"unknown field {name!r}")
        source, _, column = name.removesuffix("]").partition("[")
        # As in Python's own templates, digits alone stand for a number.
        label = int(column) if column.isdigit() else column
        parts.append(_Field(source, label, format_spec or "", conversion))
    return tuple(parts)


def _fields(says: Any) -> list[_Field]:
    parts = _parts(says) if isinstance(says, str) else ()
    return [part for part in parts if isinstance(part, _Field)]


def _targets(says: Any) -> list[_Field]:
    """The fields that tell a person how much to do."""
    return [field for field in _fields(says) if field.source != "before"]


def is_template(says: Any, up_to: int | None) -> bool:
    """Whether this is text whose fields are all known. An amount's must say how much to do."""
    try:
        for field in _fields(says):
            example = 1 if field.source == "amount" else None
            _texts(field, np.array([example], object))
    except ValueError:
        return False
    return isinstance(says, str) and (bool(_targets(says)) or not up_to)


def columns_in(says: Any) -> list[Any]:
    """The columns that a template shows."""
    return [field.column for field in _fields(says) if field.source != "amount"]


def wording(says: Any, read_column: ReadColumn, clauses: Clauses) -> list[str]:
    """The words for each clause. A template that does not say how much gets "twice" or the like."""
    amounts = clauses.amounts.tolist()
    if callable(says):
        return [_trimmed(str(says(amount))) for amount in amounts]
    targets = _targets(says)
    # Each column is read once, since a read costs more than the rest of a single letter's wording.
    states = np.concatenate([clauses.before, clauses.after])
    columns = {name: read_column(states, name) for name in dict.fromkeys(columns_in(says))}
    count = len(amounts)
    pieces = [[""] * count]  # (parts, clauses)
    for part in _parts(says):
        if isinstance(part, str):
            pieces.append([part] * count)
            continue
        if part.source == "amount":
            values = clauses.amounts.astype(object)  # so that {amount!r} gives a plain number
        elif part.source == "before":
            values = columns[part.column].array[:count]
        elif targets == [part]:
            values = _reachable_targets(part, columns[part.column], read_column, clauses)
        else:
            values = columns[part.column].array[count:]
        pieces.append(_texts(part, values))
    texts = [_trimmed("".join(parts)) for parts in zip(*pieces, strict=True)]
    if targets:
        return texts
    return [text + times(amount) for text, amount in zip(texts, amounts, strict=True)]


def _trimmed(text: str) -> str:
    return text.strip().removesuffix(".")


def _texts(field: _Field, values: Any) -> list[str]:
    """The field's text for each of `values`, which is an array from NumPy or pandas."""
    if len(values) < _FEW_VALUES:
        return _formatted(field, cells_of(values))
    # Many people share a value, which is formatted once.
    codes, first = first_of_each(row_keys(pd.Series(values, dtype=values.dtype).to_frame()))
    texts = np.array(_formatted(field, cells_of(values.take(first))), object)
    return texts[codes].tolist()


def _formatted(field: _Field, cells: Array) -> list[str]:
    if field.conversion:
        cells = cells_of([Formatter().convert_field(cell, field.conversion) for cell in cells])
    if not field.format_spec:
        return [in_words(cell, commas=False) for cell in cells]
    texts = np.full(len(cells), in_words(None), object)
    is_present = ~pd.isna(cells)
    if field.source == "before":
        texts[is_present] = [format(cell, field.format_spec) for cell in cells[is_present]]
    else:
        texts[is_present] = in_full(cells[is_present], field.format_spec)
    return texts.tolist()


def _reachable_targets(
    field: _Field, column: pd.Series, read_column: ReadColumn, clauses: Clauses
) -> Any:
    """Each target, rounded onwards if the person may take enough more units to get there.

    `column` has the field's value before each clause, and then its value after each.
    """
    count = len(clauses.amounts)
    after = column.array[count:]
    if clauses.exceeded is None:
        return after
    rounded = rounded_away(column.array[:count], after, field.format_spec)
    rows = np.flatnonzero(~np.isnan(rounded))
    if not len(rows):
        return after
    numbers = column.to_numpy(float, na_value=np.nan)
    start = numbers[:count][rows]
    planned = numbers[count:][rows]
    change_per_unit = (planned - start) / clauses.amounts[rows]
    units_short = np.round((rounded[rows] - planned) / change_per_unit, _UNIT_DIGITS)

    # The arrays below have the shape (stretches, rows).
    more_units = np.ceil(np.outer(_STRETCHES, units_short)).clip(1).astype(np.int64)
    allowed, states = clauses.exceeded(np.tile(rows, len(_STRETCHES)), more_units.ravel())
    if not allowed.any():
        return after
    reached = np.full(more_units.shape, np.nan)
    reached.flat[allowed] = read_column(states, field.column).to_numpy(float, na_value=np.nan)
    units_over = np.round((reached - rounded[rows]) / change_per_unit, _UNIT_DIGITS)
    # The first stretch that does not fall short decides. It either gets there or is forbidden.
    deciding = np.argmin(units_over < 0, axis=0)
    gets_there = np.choose(deciding, units_over) >= 0
    enough = rows[gets_there]
    targets = cells_of(after)
    targets[enough] = rounded[enough]
    return targets
