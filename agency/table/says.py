"""An action's own wording in a letter: a function of the amount, or a template."""

import re
from collections.abc import Callable
from string import Formatter
from typing import Any

import pandas as pd

from agency._util.keys import Array
from agency._util.wording import in_words, times

_FIELD = re.compile(r"amount|(?:before|after)\[([^]]+)\]")


class _Letter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        is_plain = not format_spec or pd.isna(value) is True
        return in_words(value, commas=False) if is_plain else format(value, format_spec)


def _fields(says: Any) -> list[str]:
    parts = Formatter().parse(says) if isinstance(says, str) else []
    return [name for _, name, _, _ in parts if name is not None]


def is_template(says: Any, up_to: int | None) -> bool:
    try:
        if is_known := isinstance(says, str) and all(map(_FIELD.fullmatch, _fields(says))):
            gaps = dict.fromkeys(columns_in(says))
            _Letter().format(says, amount=1, before=gaps, after=gaps)
    except (LookupError, ValueError):
        return False
    return is_known and (_tells_how_much(says) or not up_to)


def _tells_how_much(says: str) -> bool:
    return any(not field.startswith("before") for field in _fields(says))


def columns_in(says: Any) -> list[Any]:
    """As in Python's own templates, digits alone stand for a number."""
    names = (field.partition("[")[2][:-1] for field in _fields(says) if field != "amount")
    return [int(name) if name.isdigit() else name for name in names]


def wording(says: Any, column: Callable[[Array, Any], pd.Series], amount: int, ends: Array) -> str:
    """`ends` has the states before and after. A silent template gets "twice" or the like added."""
    if callable(says):
        return str(says(int(amount))).strip().removesuffix(".")
    values = {name: column(ends, name).array for name in columns_in(says)}
    before, after = ({name: own[end] for name, own in values.items()} for end in (0, 1))
    words = _Letter().format(says, amount=int(amount), before=before, after=after)
    return words.strip().removesuffix(".") + ("" if _tells_how_much(says) else times(amount))
