"""Suggests `derived` formulas for columns that a model needs and the table lacks, like dummies."""

from typing import Any

import pandas as pd

from agency.models.libraries import lightgbm_spelling

_MOST_SHOWN = 12  # formulas in an error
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
    shown_entries = ", ".join(entries[:_MOST_SHOWN])
    return (
        "If the model's columns came from add_constant or get_dummies, pass "
        f"`derived={{{shown_entries}}}`{more}."
    )


def _formula(name: Any, people: pd.DataFrame) -> str | None:
    """Code for a constant, or for a dummy that is named column_level. None for anything else."""
    if name == _CONSTANT:
        return "1.0"
    spelled = lightgbm_spelling(name)
    sources = [column for column in people if spelled.startswith(f"{lightgbm_spelling(column)}_")]
    if not sources:
        return None
    source = max(sources, key=lambda column: len(str(column)))
    suffix = str(name)[len(str(source)) + 1 :]
    for level in people[source].dropna().drop_duplicates().tolist():
        if lightgbm_spelling(level) == lightgbm_spelling(suffix):
            return f"s[{source!r}] == {level!r}"
    if suffix == "nan":
        return f"s[{source!r}].isna()"
    is_text = people[source].dtype.kind == "O"  # which may lack a level that the model has seen
    return f"s[{source!r}] == {suffix!r}" if is_text else None
