"""Puts values, units and probabilities into words, for the sentences of `describe`."""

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
_LEAST_PLAIN = 1e-6  # a smaller float is written with an exponent
_MOST_PLAIN = 1e16  # and so is one of this size or more
_LEAST_PLAIN_REPR = 1e-4  # Python itself gives a smaller float an exponent
_FEWEST_DIGITS = 7  # significant digits of a value that a person starts from
_DERIVED_DIGITS = 3  # significant digits of a derived value
_ODDS_DIGITS = 3  # significant digits of a probability
_EXACT = 1e-7  # the relative error up to which a shortened value needs no "about"
_LEAST_ODDS = 1e-8  # a smaller probability is only said to be under this

# The inflect package cannot make units singular. It reads symbols and singular words as plurals,
# so "ms" becomes "m" and "gas" becomes "ga". It also misses the noun in "hours a week",
# "dollars/month" and "months employed".
_IRREGULAR_SINGULARS = {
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
_SINGULAR_RULES = {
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
        duration = str(pd.Timedelta(value)).removesuffix(" 00:00:00")
        return re.sub(r"^(-?1 day)s", r"\1", duration)
    if isinstance(value, datetime.datetime | np.datetime64):
        moment = pd.Timestamp(value)
        return str(moment.date() if moment == moment.normalize() else moment)
    if isinstance(value, float | np.floating):
        if value and not _LEAST_PLAIN <= abs(float(value)) < _MOST_PLAIN:
            return str(value)
        value = Decimal(np.format_float_positional(value + 0, trim="-"))  # + 0 turns -0.0 into 0.0
    if isinstance(value, Integral | Decimal) and not isinstance(value, bool):
        return format(value, separator)
    return str(value)


def change_in_words(old: Any, new: Any, in_prose: bool, is_derived: bool) -> tuple[str, str]:
    """The words for a column's old and new values, which never read alike.

    The new value is a target, so it is given in full. The old one is shortened, but keeps its
    cents. Nobody aims at a derived column, so both of its values may be rounded.
    """
    if is_derived and isinstance(old, float | np.floating):
        rough_old = _roughly(old)
        rough_new = _roughly(new)
        if rough_old != rough_new:
            return rough_old, rough_new
    if isinstance(old, float) and isinstance(new, float):
        digits = max(_FEWEST_DIGITS, _whole_digits(old) + 2)
        short_old = _rounded(old, digits)
        if short_old != _rounded(new, digits):
            old = short_old
    old_text = _quoted_if_text(old) if in_prose else in_words(old, commas=False)
    new_text = _quoted_if_text(new) if in_prose else in_words(new, commas=False)
    return (old_text, new_text) if old_text != new_text else (repr(old), repr(new))


def _quoted_if_text(value: Any) -> str:
    """A level may be "1 to 4", which would be misread in a sentence."""
    return f"“{value}”" if isinstance(value, str) else in_words(value)


def _whole_digits(value: Any) -> int:
    return len(f"{abs(value):.0f}")


def _rounded(value: Any, significant_digits: int) -> float:
    return float(f"{value:.{significant_digits}g}")


def _roughly(value: Any) -> str:
    """A few digits of a value, with "about" if any were lost."""
    if pd.isna(value):
        return in_words(value)
    short = _rounded(value, max(_DERIVED_DIGITS, _whole_digits(value)))
    is_exact = short == value or abs(short - value) <= _EXACT * abs(value)
    return in_words(short) if is_exact else f"about {in_words(short)}"


def counted(count: Any, unit: str) -> str:
    """Such as "1,200 dollars" or "1 month". The unit is given in the plural."""
    return f"{in_words(count)} {_singular(unit) if count == 1 else unit}".rstrip()


def times(repeats: int) -> str:
    """The end of a clause whose action is repeated, such as " twice"."""
    if repeats == 1:
        return ""
    return " twice" if repeats == 2 else f" {repeats:,} times"


@lru_cache
def _singular(unit: str) -> str:
    """The unit with its noun in the singular. That is the last plural before any qualifier."""
    noun_phrase = _AFTER_THE_NOUN.split(unit, maxsplit=1)[0]
    qualifier = unit[len(noun_phrase) :]
    words = noun_phrase.split(" ")
    for position in reversed(range(len(words))):
        singular = _singular_word(words[position])
        if singular:
            words[position] = singular
            break
    return " ".join(words) + qualifier


def _singular_word(word: str) -> str | None:
    """A word's singular, or None if it does not look like a plural."""
    if word in _IRREGULAR_SINGULARS:
        return _IRREGULAR_SINGULARS[word]
    for pattern, replacement in _SINGULAR_RULES.items():
        match = re.fullmatch(pattern, word)
        if match:
            return match.expand(replacement)
    return None


def odds_in_words(chance: float) -> str:
    """A probability as a percentage. An action that can fail is never rounded up to 100%."""
    if 0 < chance < _LEAST_ODDS:
        return f"under {odds_in_words(_LEAST_ODDS)}"
    digits = _ODDS_DIGITS
    while chance < 1 <= _rounded(chance, digits):
        digits += 1
    percent = Decimal(f"{100 * chance:.{digits}g}")
    return f"{percent:f}%"
