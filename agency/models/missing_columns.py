"""Words for columns that a model was fitted on and the table lacks, such as dummies."""

from typing import Any

import pandas as pd

_MOST_SHOWN = 12
_CONSTANT = "const"  # as statsmodels' add_constant names it
DERIVE = (
    "Give a column that follows from others in derived, as with "
    "derived={'const': lambda s: 1.0} for the constant of add_constant."
)


def derived_cure(missing: list[Any], people: pd.DataFrame) -> str:
    """Code for `derived`, for those of the missing columns that are a constant or a dummy."""
    formulas = {name: _formula(name, people) for name in missing}
    entries = [f"{name!r}: lambda s: {code}" for name, code in formulas.items() if code]
    if not entries:
        return "If it follows from other columns, give its formula in derived."
    others = len(entries) - _MOST_SHOWN
    more = f", and likewise for the other {others}" if others > 0 else ""
    return (
        "If the model's columns came from add_constant or get_dummies, pass "
        f"`derived={{{', '.join(entries[:_MOST_SHOWN])}}}`{more}."
    )


def _formula(name: Any, people: pd.DataFrame) -> str | None:
    if name == _CONSTANT:
        return "1.0"
    sources = [column for column in people if _plain(name).startswith(f"{_plain(column)}_")]
    if not sources:
        return None
    source = max(sources, key=lambda column: len(str(column)))
    suffix = str(name)[len(str(source)) + 1 :]
    for level in people[source].dropna().drop_duplicates().tolist():
        if _plain(level) == _plain(suffix):
            return f"s[{source!r}] == {level!r}"
    if suffix == "nan":
        return f"s[{source!r}].isna()"
    is_text = people[source].dtype.kind == "O"  # which may lack a level that the model has seen
    return f"s[{source!r}] == {suffix!r}" if is_text else None


def _plain(name: Any) -> str:
    """LightGBM puts underscores for spaces."""
    return str(name).replace(" ", "_")
