"""Drawings that only the household study needs."""

import textwrap

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from agency import plots
from agency.studies.household import ACTIONS

# Pale, so that they are not taken for the policies' colours; each cell also has a letter.
_SHADES = ["#EEEEEE", "#BBCCEE", "#FFCCCC", "#CCDDAA", "#DDCCEE", "#CCEEFF", "#EEEEBB", "#E5B48F"]
_MARKS = dict(zip(ACTIONS, zip("mPXOCLNB", _SHADES, strict=True), strict=True))
_EFFECTS = {
    "cash": "cash, $",
    "card_balance": "card debt, $",
    "loan_balance": "loan, $",
    "card_limit": "card limits, $",
    "cards": "cards",
    "inquiries": "inquiries",
    "worst_missed": "days late",
}


def action_table(effects: pd.DataFrame) -> Figure:
    """Figure 4, from `household.describe_actions`."""
    cells = [
        [str(name), textwrap.fill(plots.plain(row["description"]), 36), f"{row['chance']:.0%}"]
        + [f"{row[column]:+,.0f}" if row[column] else "" for column in _EFFECTS]
        for name, row in effects.iterrows()
    ]
    figure, ax = plt.subplots(figsize=(12, 4.4))
    ax.set_axis_off()
    headings = ["action", "what happens", "chance", *map(plots.plain, _EFFECTS.values())]
    table = ax.table(
        cells,
        colLabels=headings,
        colWidths=[2.1, 3.3, 0.8, 0.9, 1.25, 0.9, 1.4, 0.7, 1, 1],
        bbox=Bbox.unit(),
    )
    table.auto_set_font_size(False)
    for (row, column), cell in table.get_celld().items():
        cell.set(edgecolor="#CCCCCC", linewidth=0.5)
        cell.set_text_props(
            fontsize=9.5, ha="left" if column < 2 else "right", weight="normal" if row else "bold"
        )
        cell.PAD = 0.03 if column < 2 else 0.08
        if row and not column:
            cell.set_facecolor(_MARKS[cells[row - 1][0]][1])
    return figure


def timelines(actions: pd.DataFrame, xlabel: str) -> Figure:
    """A cell for each action in a table indexed by (scenario, policy); a panel a scenario."""
    scenarios = actions.index.unique(0)
    figure, axes = plt.subplots(
        len(scenarios), figsize=(9.5, 1.4 + 0.32 * len(actions)), sharex=True
    )
    for ax, scenario in zip(axes, scenarios, strict=True):
        table = actions.xs(scenario)
        for y, row in enumerate(table.to_numpy()):
            for x, action in enumerate(row):
                if action in _MARKS:
                    ax.barh(y, 0.94, 0.86, x - 0.47, color=_MARKS[action][1])
                    ax.text(x, y, _MARKS[action][0], ha="center", va="center")
        ax.set_yticks(range(len(table)), table.index)
        ax.set_xticks(range(table.shape[1]), table.columns)
        ax.set(
            title=scenario.capitalize(),
            ylim=(len(table) - 0.5, -0.5),
            xlim=(-0.5, table.shape[1] - 0.5),
            frame_on=False,
        )
    axes[-1].set_xlabel(xlabel)
    keys = [
        Patch(color=shade, label=f"{letter}  {name}") for name, (letter, shade) in _MARKS.items()
    ]
    figure.legend(handles=keys, loc="outside right center")
    return figure


def points_and_dollars(prices: pd.DataFrame) -> Figure:
    """Bars of `points` and `dollars` from a table indexed by (scenario, policy)."""
    scenarios = prices.index.unique(0)
    figure, axes = plt.subplots(len(scenarios), 2, figsize=(9.5, 5), sharex="col", sharey="row")
    for row, scenario in zip(axes, scenarios, strict=True):
        table = prices.xs(scenario).sort_values("points", ascending=False, kind="stable")
        colors = [plots.style_of(name).get("color", plots.NEUTRAL) for name in table.index]
        for ax, column, title in zip(
            row, ("points", "dollars"), ("points gained", "interest and fees"), strict=True
        ):
            plots.bars(table, column, ax=ax, color=colors).set(
                title=f"{scenario.capitalize()}: {title}"
            )
            ax.bar_label(ax.containers[0], fmt="{:,.0f}", padding=3)
            ax.margins(x=0.12)
    return figure
