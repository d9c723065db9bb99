"""An audit's tables, and how they show in a terminal, a notebook and a file."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from agency._version import VERSION
from agency.audit._groups import FEWEST_TO_JUDGE

# How the names of columns that hold shares begin.
_SHARES = (
    *("share", "can g", "proven", "first", "in plan", "in cheapest", "helps alone", "allowed"),
    *("worse off", "already past", "locked out", "probability", "reached"),
)
_MOST_LISTED = 50  # people who are locked out
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=jinja2.select_autoescape(["html"]),
    trim_blocks=True,
    lstrip_blocks=True,
)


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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other file and no network."""
        Path(path).expanduser().write_text(self._page(whole=True), encoding="utf-8")

    def __repr__(self) -> str:
        tables = [
            f"{name}\n{readable(table).to_string()}"
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame) and len(table) and name != "plans"
        ]
        return "\n\n".join([*self.findings, *tables])

    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def _page(self, whole: bool) -> str:
        from agency.audit import _pictures  # matplotlib is slow to import

        page = self._render("report.html", whole=whole, findings=self.findings, draw=_pictures)
        return page.lstrip()

    def _render(self, template: str, **extras: Any) -> str:
        constants = {"version": VERSION, "fewest": FEWEST_TO_JUDGE, "most_listed": _MOST_LISTED}
        return _TEMPLATES.get_template(template).render(
            vars(self) | self._about | constants | extras, readable=readable, inf=float("inf")
        )


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as short text, each with its interval in the same cell."""

    def text(name: str, value: float) -> str:
        if pd.isna(value):
            return ""
        if name.startswith(_SHARES) and not name.endswith(" ratio"):
            return f"{value:.1%}"
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0:.3g}"

    shown = {}
    for name, values in table.items():
        if str(name).endswith((" low", " high")):
            continue
        shown[name] = (
            [text(str(name), value) for value in values]
            if values.dtype.kind == "f"
            else values.tolist()
        )
        if f"{name} low" in table:
            ends = zip(shown[name], table[f"{name} low"], table[f"{name} high"], strict=True)
            shown[name] = [
                mean
                if pd.isna(low)
                else f"{mean} [{text(str(name), low)}, {text(str(name), high)}]"
                for mean, low, high in ends
            ]
    return pd.DataFrame(shown, index=table.index)
