"""An action's own wording in a letter: a function of the amount, or a template."""

import re
from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.keys import Array
from agency._util.wording import in_words, times
from agency.mdp import Clauses
from agency.table.formulas import as_numbers
from agency.table.targets import in_full, rounded_away

ReadColumn = Callable[[Array, Any], pd.Series]  # (states, a column's name) -> its values

_FIELD = re.compile(r"amount|(?:before|after)\[([^]]+)\]")
# How much further to go than a straight line suggests, since a derived column may be curved.
_STRETCHES = 1, 2, 4
_UNIT_DIGITS = 6  # a smaller fraction of a unit is rounding error


class _Field(NamedTuple):
    """One pair of braces in a template, such as {after[debt]:,.0f}."""

    source: str  # "amount", "before" or "after"
    column: Any
    format_spec: str
    conversion: str | None


def _parts(template: str) -> list[str | _Field]:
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
    return parts


def _fields(says: Any) -> list[_Field]:
    parts = _parts(says) if isinstance(says, str) else []
    return [part for part in parts if isinstance(part, _Field)]


def _targets(says: Any) -> list[_Field]:
    """The fields that tell a person how much to do."""
    return [field for field in _fields(says) if field.source != "before"]


def is_template(says: Any, up_to: int | None) -> bool:
    """Whether this is text whose fields are all known. An amount's must say how much to do."""
    try:
        for field in _fields(says):
            _text(field, 1 if field.source == "amount" else None)
    except ValueError:
        return False
    return isinstance(says, str) and (bool(_targets(says)) or not up_to)


def columns_in(says: Any) -> list[Any]:
    return [field.column for field in _fields(says) if field.source != "amount"]


def wording(says: Any, read_column: ReadColumn, clauses: Clauses) -> list[str]:
    """The words for each clause. A template that does not say how much gets "twice" or the like."""
    amounts = clauses.amounts.tolist()
    if callable(says):
        return [_trimmed(str(says(amount))) for amount in amounts]
    targets = _targets(says)
    pieces = []
    for part in _parts(says):
        if isinstance(part, str):
            pieces.append([part] * len(amounts))
        elif part.source == "amount":
            pieces.append(_texts(part, amounts))
        elif part.source == "before":
            pieces.append(_texts(part, read_column(clauses.before, part.column).array))
        elif targets == [part]:
            pieces.append(_texts(part, _reachable_targets(part, read_column, clauses)))
        else:
            pieces.append(_texts(part, read_column(clauses.after, part.column).array))
    texts = [_trimmed("".join(piece[row] for piece in pieces)) for row in range(len(amounts))]
    if targets:
        return texts
    return [text + times(amount) for text, amount in zip(texts, amounts, strict=True)]


def _trimmed(text: str) -> str:
    return text.strip().removesuffix(".")


def _texts(field: _Field, values: Iterable[Any]) -> list[str]:
    return [_text(field, value) for value in values]


def _text(field: _Field, value: Any) -> str:
    if field.conversion:
        value = Formatter().convert_field(value, field.conversion)
    if not field.format_spec or pd.isna(value) is True:
        return in_words(value, commas=False)
    if field.source == "before":
        return format(value, field.format_spec)
    return in_full(value, field.format_spec)


def _reachable_targets(field: _Field, read_column: ReadColumn, clauses: Clauses) -> list[Any]:
    """Each target, rounded onwards if the person may take enough more units to get there."""
    after = read_column(clauses.after, field.column)
    targets = list(after.array)
    if clauses.exceeded is None:
        return targets
    before = read_column(clauses.before, field.column)
    pairs = zip(before.array, targets, strict=True)
    rounded = np.array([rounded_away(start, end, field.format_spec) for start, end in pairs])
    rows = np.flatnonzero(~np.isnan(rounded))
    if not len(rows):
        return targets
    planned = as_numbers(after)
    change_per_unit = (planned - as_numbers(before)) / clauses.amounts
    for stretch in _STRETCHES:
        units_short = np.round((rounded - planned)[rows] / change_per_unit[rows], _UNIT_DIGITS)
        more_units = np.ceil(stretch * units_short).clip(1).astype(np.int64)
        rows, states = clauses.exceeded(rows, more_units)
        if len(rows):
            reached = as_numbers(read_column(states, field.column))
            units_over = np.round((reached - rounded[rows]) / change_per_unit[rows], _UNIT_DIGITS)
            for row in rows[units_over >= 0]:
                targets[row] = rounded[row]
            rows = rows[units_over < 0]
        if not len(rows):
            break
    return targets
