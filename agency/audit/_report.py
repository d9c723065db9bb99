"""An audit's tables, and how they show in a terminal, a notebook and a file."""

import base64
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

# How the names of columns that hold shares begin.
_SHARES = ("share", "can g", "proven", "first", "in plan", "helps alone", "allowed", "worse off")
_CSS = """
.agency-report {font: 15px/1.5 system-ui, sans-serif; max-width: 60em; margin: auto; padding: 1em;
  color: #1c2530; background: white; overflow-wrap: break-word}
.agency-report h2 {margin: 1.6em 0 0.2em; font-size: 1.2em}
.agency-report div {overflow-x: auto}
.agency-report img {max-width: 100%; width: 40em; margin-top: 0.8em}
.agency-report table {border-collapse: collapse; border: 0; font-variant-numeric: tabular-nums}
.agency-report :is(td, th) {padding: 0.25em 0.7em; border: 0; border-bottom: 1px solid #dde2e7;
  text-align: right}
.agency-report :is(td, th):first-child {text-align: left}
"""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report:
    """What `audit` found. docs/interface.md lists the columns; a table not asked for is empty."""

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other file and no network."""
        head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Incentive audit</title>'
        viewport = '<meta name="viewport" content="width=device-width, initial-scale=1">'
        Path(path).expanduser().write_text(
            f"{head}{viewport}{self._repr_html_()}</html>", encoding="utf-8"
        )

    def __repr__(self) -> str:
        sections = [
            f"{title}\n{readable(table).to_string()}" for title, _, table, _ in self._sections()
        ]
        return "\n\n".join([self._opening(), *sections])

    def _repr_html_(self) -> str:
        parts = [f"<style>{_CSS}</style><h1>Incentive audit</h1><p>{self._opening()}</p>"]
        for title, note, table, plotted in self._sections():
            shown = (
                readable(table).reset_index(allow_duplicates=True).to_html(index=False, border=0)
            )
            parts.append(f"<h2>{title}</h2><p>{escape(note)}</p><div>{shown}</div>")
            if plotted:
                parts.append(
                    f'<img alt="{title}" src="data:image/png;base64,{_picture(table, plotted)}">'
                )
        return f'<section class="agency-report">{"".join(parts)}</section>'

    def _opening(self) -> str:
        goal = "" if self.reach is None else f" The threshold is {self.reach:,.12g}."
        odds = self.plans.get("probability", pd.Series(dtype=float))
        if len(odds := odds[odds.between(0, 1 - 1e-9, inclusive="neither")]):
            goal += (
                f" Of those who can get past it, {len(odds):,} need luck: "
                f"their mean chance is {100 * odds.mean():.3g}%."
            )
        return (
            f"{len(self.plans):,} people, each with a budget of {self.budget:g}. A gain is a "
            f"{'rise' if self.maximize else 'fall'} in score.{goal} "
            f"{self.plans['proven'].sum():,} best plans are proven optimal. "
            "Brackets hold 95% intervals."
        )

    def _sections(self) -> Iterator[tuple[str, str, pd.DataFrame, str]]:
        """Title, note, table, and the column to plot."""
        never = ", ".join(self.actions.index[self.actions["never"]]) or "none"
        closed = ", ".join(self.actions.query("allowed == 0 and uses == 0").index)
        untested = f" Untested, because nobody may take them or can afford them: {closed}."
        apart = " Those whom it already puts past the threshold are counted apart."
        works = "it still gains" if self.reach is None else "it still gets past the threshold"
        no_lime = (
            ""
            if "LIME" in self.advice.index
            else " LIME is left out: it needs the lime package and lime_people above 0."
        )
        sections = [
            (
                "Who can get past the threshold?",
                "Where actions can fail, getting past means with some chance above zero.",
                self.verdicts,
                "",
            ),
            (
                "How much can people gain?",
                "The mean gain from the best plan at each budget.",
                self.gains,
                "gain",
            ),
            (
                "Which actions does the model reward?",
                "How many best plans start with each action, how many use it, its mean uses a "
                "person, how many people it helps as a single step, and how many may take it now. "
                f"Never rewarded, alone or in a plan: {never}.{untested if closed else ''}",
                self.actions.drop(columns="never"),
                "in plan",
            ),
            (
                "Do groups have equal room to improve?",
                "Each gap is to the largest group, listed first. "
                "A gap describes the model and these actions; it does not show a cause.",
                self.groups,
                "gain",
            ),
            (
                "What does local advice lose?",
                "The gain given up by following it in place of the best plan. Local advice takes "
                f"the step that gains most, whatever it costs.{no_lime}",
                self.advice,
                "",
            ),
            (
                "Can the plans be trusted?",
                "Outside the data a model is guessing. "
                f"A plan works under another model if {works} when every try succeeds."
                f"{'' if self.reach is None else apart}",
                self.checks,
                "",
            ),
        ]
        return (section for section in sections if len(section[2]) and len(self.plans))


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as short text, each with its interval in the same cell."""

    def text(name: str, value: float) -> str:
        if pd.isna(value):
            return ""
        if name.startswith(_SHARES):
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


def _picture(table: pd.DataFrame, column: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    from agency import plots

    with rc_context(plots.STYLE):
        is_curve, png = table.index.name == "budget" and "can gain" in table, io.BytesIO()
        figure = Figure(figsize=(7, 3 if is_curve else min(40, 0.9 + 0.3 * len(table))))
        ax = figure.subplots()
        if is_curve:
            plots.curves(table.reset_index().assign(policy="best plan"), column, ax=ax).set_ylim(
                bottom=min(0, table["gain"].min())
            )
        else:
            plots.bars(
                table.rename(index=lambda name: name if len(name) < 45 else f"{name[:42]}…"),
                column,
                ax=ax,
            )
        if column.startswith(_SHARES):
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
    return base64.b64encode(png.getvalue()).decode()
