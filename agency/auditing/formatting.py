"""Numbers and tables as short text, for a report or a notebook."""

import math
from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import Array

# How the names of columns that hold shares begin.
_SHARES = (
    *("share", "can g", "proven", "first", "in plan", "in cheapest", "helps alone", "allowed"),
    *("worse off", "already past", "locked out", "undecided", "probability", "reached"),
    *("hurts", "in fallback", "approved"),
)
_MOST_PLACES = 6  # smaller numbers get an exponent
_DIGITS, _MOST_TYPED = 3, 9  # of a number that was worked out, and of one that someone typed


def rounded(value: float, most_typed: int = _MOST_TYPED) -> float:
    """As it was typed, if it is that short. Otherwise to a few digits, or to a whole number."""
    if math.isclose(typed := float(f"{value:.{most_typed}g}"), value, rel_tol=1e-13):
        return typed
    return float(f"{value:.{max(_DIGITS, len(f'{abs(value):.0f}'))}g}")


def typical(value: float) -> float:
    """A number that was worked out, to a few digits."""
    return rounded(value, _DIGITS)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as short text, each with its interval, or as a range if it has an `at most`."""
    shown = {}
    for name, values in table.items():
        if str(name).endswith((" low", " high", " at most")):
            continue
        if values.dtype.kind != "f":
            shown[name] = values.tolist()
            continue
        is_share = str(name).startswith(_SHARES) and not str(name).endswith(" ratio")
        columns = [column for column in (name, f"{name} low", f"{name} high") if column in table]
        numbers = np.column_stack([table[column].to_numpy(float) for column in columns])
        text = partial(_text, is_share, _places(numbers.ravel()))
        shown[name] = [text(value) for value in values]
        if f"{name} low" in table:
            shown[name] = [
                mean if pd.isna(low) else f"{mean} [{text(low)}, {text(high)}]"
                for mean, (_, low, high) in zip(shown[name], numbers, strict=True)
            ]
        if (most := table.get(f"{name} at most")) is not None:
            shown[name] = [
                f"{text(low)} to {text(high)}" if high > low else settled
                for settled, low, high in zip(shown[name], values, most, strict=True)
            ]
    return pd.DataFrame(shown, index=table.index)


def _places(values: Array) -> int:
    """The decimal places for a whole column: enough for three digits of a typical value."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    most = max(0, 2 - int(np.floor(np.log10(np.median(sizes))))) if len(sizes) else 0
    return next((n for n in range(most) if np.allclose(sizes.round(n), sizes, 1e-9, 0)), most)


def _text(is_share: bool, places: int, value: float) -> str:
    if not np.isfinite(value):
        return "" if np.isnan(value) else "∞" if value > 0 else "−∞"
    if is_share:
        return f"{value:z.1%}"
    if places > _MOST_PLACES or 0 < abs(value) < 10.0**-places / 2:
        return f"{value:.3g}"
    return f"{value:z,.{places}f}"
