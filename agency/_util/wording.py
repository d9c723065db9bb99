"""Values, units and odds as a letter would give them."""

import datetime
import re
from decimal import Decimal
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array

_FLOATS = (float, np.float32)
_FEWEST_DIGITS = 7  # of a value that a person starts from
_LEAST_PLAIN, _MOST_PLAIN = 1e-6, 1e16  # floats beyond these sizes get an exponent
_LEAST_PLAIN_REPR = 1e-4  # Python itself gives a smaller float an exponent
_ODDS_DIGITS, _DERIVED_DIGITS = 3, 3
_EXACT = 1e-7  # the relative error up to which a shortened value needs no "about"
_LEAST_ODDS = 1e-8  # that are written out
_IRREGULAR = {
    "analyses": "analysis",
    "children": "child",
    "diagnoses": "diagnosis",
    "feet": "foot",
    "halves": "half",
    "lives": "life",
    "pence": "penny",
    "people": "person",
    "quizzes": "quiz",
    "series": "series",
}
# The first pattern that fits a whole word makes it singular. Symbols such as "ms" fit none.
_PLURALS = {
    r"(calorie|cookie|movie|.ie|tranche|niche|.*[^aeiou]ose|(?:exc|f|ab|mis|re|)use)s": r"\1",
    r"([A-Za-z][a-z-]+)ies": r"\1y",
    r"([A-Za-z][a-z-]*(?:ss|ch|sh|x|[^aeo]us)|bus|gas|lens)es": r"\1",
    r"(hr|yr|wk|lb|pt|[A-Z]{2,}|(?=.*[aeiouy])[A-Za-z][a-z-]+[^ius])s": r"\1",
}
# A unit's noun comes before these, as in "hours a week" and "lines of credit".
_AFTER_THE_NOUN = re.compile(r"(?= (?:of|a|an|per|each|in|on|at|to|with|since)\b|/| \()")


def cells_of(values: Any) -> Array:
    """The values in an object array, each of the type that indexing would give."""
    if type(values) is pd.arrays.NumpyExtensionArray:  # it is slow to iterate over
        values = np.asarray(values)
    return np.fromiter(values, object, len(values))


def in_words(value: Any, commas: bool = True) -> str:
    """A value in full, since a rounded one may be on the wrong side of a rule."""
    separator = "," if commas else ""
    # The commonest cases come first, since thousands of letters may be written at once.
    if isinstance(value, _FLOATS):
        number = float(value if isinstance(value, float) else str(value))  # float32's 0.1 is 0.1
        if _LEAST_PLAIN_REPR <= abs(number) < _MOST_PLAIN:
            return format(number, separator).removesuffix(".0")
    if type(value) in (int, np.int64):
        return format(int(value), separator)
    if type(value) is str:
        return value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "missing"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return re.sub(r"^(-?1 day)s", r"\1", str(pd.Timedelta(value))).removesuffix(" 00:00:00")
    if isinstance(value, datetime.datetime | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment.date() if moment == moment.normalize() else moment)
    if isinstance(value, float | np.floating):
        if value and not _LEAST_PLAIN <= abs(float(value)) < _MOST_PLAIN:
            return str(value)
        value = Decimal(np.format_float_positional(value + 0, trim="-"))
    if isinstance(value, Integral | Decimal) and not isinstance(value, bool):
        return format(value, separator)
    return str(value)


def change_in_words(old: Any, new: Any, in_prose: bool, is_derived: bool) -> tuple[str, str]:
    """Only the old value is shortened, and it keeps its cents. Nobody aims at a derived value."""
    if is_derived and isinstance(old, float | np.floating):
        rough_old = _roughly(old)
        rough_new = _roughly(new)
        if rough_old != rough_new:
            return rough_old, rough_new
    if isinstance(old, float) and isinstance(new, float):
        digits = max(_FEWEST_DIGITS, len(f"{abs(old):.0f}") + 2)
        short = float(f"{old:.{digits}g}")
        old = old if short == float(f"{new:.{digits}g}") else short
    old_text = _quoted_if_text(old) if in_prose else in_words(old, commas=False)
    new_text = _quoted_if_text(new) if in_prose else in_words(new, commas=False)
    return (old_text, new_text) if old_text != new_text else (repr(old), repr(new))


def _quoted_if_text(value: Any) -> str:
    """A level may be "1 to 4", which would be misread in a sentence."""
    return f"“{value}”" if isinstance(value, str) else in_words(value)


def _roughly(value: Any) -> str:
    if pd.isna(value):
        return in_words(value)
    short = float(f"{value:.{max(_DERIVED_DIGITS, len(f'{abs(value):.0f}'))}g}")
    is_exact = short == value or abs(short - value) <= _EXACT * abs(value)
    return in_words(short) if is_exact else f"about {in_words(short)}"


def counted(count: Any, unit: str) -> str:
    """Such as "1,200 dollars" or "1 month". The unit is given in the plural."""
    return f"{in_words(count)} {_singular(unit) if count == 1 else unit}".rstrip()


def times(repeats: int) -> str:
    if repeats == 1:
        return ""
    return " twice" if repeats == 2 else f" {repeats:,} times"


@lru_cache
def _singular(unit: str) -> str:
    words = _AFTER_THE_NOUN.split(unit, maxsplit=1)[0].split(" ")
    for place, word in reversed(list(enumerate(words))):
        fitting = (m.expand(to) for end, to in _PLURALS.items() if (m := re.fullmatch(end, word)))
        if one := _IRREGULAR.get(word) or next(fitting, None):
            start = len(" ".join([*words[:place], ""]))
            return unit[:start] + one + unit[start + len(word) :]
    return unit


def odds_in_words(chance: float) -> str:
    """A try that may fail is never said to work 100% of the time."""
    digits = _ODDS_DIGITS
    while chance < 1 <= float(f"{chance:.{digits}g}"):
        digits += 1
    percent = Decimal(f"{100 * chance:.{digits}g}")
    return (
        f"{percent:f}%" if not 0 < chance < _LEAST_ODDS else f"under {odds_in_words(_LEAST_ODDS)}"
    )
