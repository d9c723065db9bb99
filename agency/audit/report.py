"""An audit's tables, and how they show in a terminal, a notebook and a file."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from agency._util.wording import counted, in_words, odds_in_words
from agency._version import VERSION
from agency.audit.groups import FEWEST_TO_JUDGE

# How the names of columns that hold shares begin.
_SHARES = (
    *("share", "can g", "proven", "first", "in plan", "in cheapest", "helps alone", "allowed"),
    *("worse off", "already past", "locked out", "undecided", "probability", "reached"),
)
_MOST_PLACES = 6  # smaller numbers get an exponent
_DIGITS, _MOST_TYPED = 3, 9  # of a number that was worked out, and of one that someone typed
_MOST_LISTED = 50  # of the model's inputs
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(in_words=in_words, counted=counted, odds_in_words=odds_in_words)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report:
    """What `audit` found. docs/auditing.md lists the columns; a table not asked for is empty."""

    budget: float
    reach: float | None
    maximize: bool
    plans: pd.DataFrame
    gains: pd.DataFrame
    actions: pd.DataFrame
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    advice: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    without: pd.DataFrame = field(default_factory=pd.DataFrame)
    amounts: pd.DataFrame = field(default_factory=pd.DataFrame)
    examples: pd.DataFrame = field(default_factory=pd.DataFrame)
    _about: dict[str, Any] = field(default_factory=dict)

    @property
    def findings(self) -> list[str]:
        """The main results in plain sentences, as the report opens with them."""
        found: list[str] = []

        def finding(caller: Callable[[], str]) -> str:
            found.append(" ".join(caller().split()))
            return ""

        self._render("findings.txt", finding=finding)
        return found

    @property
    def _spent(self) -> str:
        return counted(_rounded(self.budget), self._about["cost_unit"].strip())

    @property
    def _budgeted(self) -> str:
        return "at any cost" if self.budget == math.inf else f"within a budget of {self._spent}"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other file and no network."""
        Path(path).expanduser().write_text(self._page(whole=True), encoding="utf-8")

    def __repr__(self) -> str:
        note = f" (locked out {self._budgeted})"
        tables = [
            f"{name}{note if 'locked out' in table else ''}\n{readable(table).to_string()}"
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame) and len(table) and name != "plans"
        ]
        return "\n\n".join([*self.findings, *tables])

    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def _page(self, whole: bool) -> str:
        from agency.audit import pictures  # matplotlib is slow to import

        page = self._render("report.html", whole=whole, findings=self.findings, draw=pictures)
        return page.lstrip()

    def _render(self, template: str, **extras: Any) -> str:
        constants = {"version": VERSION, "fewest": FEWEST_TO_JUDGE, "most_listed": _MOST_LISTED}
        return _TEMPLATES.get_template(template).render(
            vars(self) | self._about | constants | extras,
            spent=self._spent,
            budgeted=self._budgeted,
            readable=readable,
            rounded=lambda value: in_words(_rounded(value)),
            typical=lambda value: _rounded(value, _DIGITS),
            inf=math.inf,
        )


def _rounded(value: float, most_typed: int = _MOST_TYPED) -> float:
    """As it was typed, if it is that short. Otherwise to a few digits, or to a whole number."""
    if math.isclose(typed := float(f"{value:.{most_typed}g}"), value, rel_tol=1e-13):
        return typed
    return float(f"{value:.{max(_DIGITS, len(f'{abs(value):.0f}'))}g}")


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
        ends = table.filter([name, f"{name} low", f"{name} high"])
        text = partial(_text, is_share, _places(pd.Series(ends.to_numpy(float).ravel())))
        shown[name] = [text(value) for value in values]
        if f"{name} low" in table:
            shown[name] = [
                mean if pd.isna(low) else f"{mean} [{text(low)}, {text(high)}]"
                for mean, (_, low, high) in zip(shown[name], ends.to_numpy(), strict=True)
            ]
        if (most := table.get(f"{name} at most")) is not None:
            shown[name] = [
                f"{text(low)} to {text(high)}" if high > low else settled
                for settled, low, high in zip(shown[name], values, most, strict=True)
            ]
    return pd.DataFrame(shown, index=table.index)


def _places(values: pd.Series) -> int:
    """The decimal places for a whole column: enough for three digits of a typical value."""
    sizes = values[np.isfinite(values) & (values != 0)].abs()
    most = max(0, 2 - int(np.floor(np.log10(sizes.median())))) if len(sizes) else 0
    return next((n for n in range(most) if np.allclose(sizes.round(n), sizes, 1e-9, 0)), most)


def _text(is_share: bool, places: int, value: float) -> str:
    if not np.isfinite(value):
        return "" if np.isnan(value) else "∞" if value > 0 else "−∞"
    if is_share:
        return f"{value:z.1%}"
    if places > _MOST_PLACES or 0 < abs(value) < 10.0**-places / 2:
        return f"{value:.3g}"
    return f"{value:z,.{places}f}"
