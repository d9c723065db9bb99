"""Draws the report's figures, each as an SVG file in base64.

Their text stays text, so that the reader's browser draws names in any script with its own fonts.
"""

import base64
import io
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agency import plots
from agency._util.arrays import Costs, Probabilities

_WIDTH = 6  # inches
_HEIGHT = 3  # inches
_ROW_HEIGHT = 0.27  # inches, for a bar or a row of the legend
_MOST_BARS = 25
_MOST_LETTERS = 30  # of a name
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "agency"}  # same bytes each run
_DASHES = ["-", "--", ":", "-.", (0, (8, 2))]
_LINE_STYLES = list(product(_DASHES, sns.color_palette("colorblind")))  # one for each group


def bars(table: pd.DataFrame, column: str, label: str) -> str:
    """A bar for each of the table's first rows."""

    def draw(ax: Axes) -> None:
        shown = table.head(_MOST_BARS).rename(index=_shortened)
        plots.bars(shown, column, ax=ax)
        ax.set(xlabel=label)
        if label.startswith("share"):
            ax.xaxis.set_major_formatter(PercentFormatter(1))

    return _svg(draw, 1 + _ROW_HEIGHT * min(len(table), _MOST_BARS))


def gains(table: pd.DataFrame) -> str:
    """The mean gain against the budget, from `Report.gains`."""

    def draw(ax: Axes) -> None:
        summary = table.reset_index().assign(policy="best plan")
        plots.curves(summary, "gain", ax=ax)
        ax.set_ylim(bottom=min(0, table["gain"].min()))

    return _svg(draw)


def efforts(denied: pd.DataFrame, cost_name: str, unit: str) -> str:
    """For each group, the proportion of its denied people who are approved at each cost or less.

    `denied` has their rows of `Report.plans`.
    """
    names = denied.get("group", pd.Series("everyone", denied.index)).to_numpy()
    plan_costs = np.unique(denied["expected cost"][denied["probability"] > 0])
    costs = np.array([0, *plan_costs, 1.1 * plan_costs.max()])  # the lines run on a little

    def draw(ax: Axes) -> None:
        labels = []
        for (name, group), (dashes, color) in zip(
            denied.groupby(names), _LINE_STYLES, strict=False
        ):
            approved = _approved_within(group, costs)
            sns.lineplot(x=costs, y=approved, drawstyle="steps-post", ls=dashes, color=color, ax=ax)
            labels.append(plots.plain(f"{_shortened(str(name))} ({len(group):,})"))
        ax.figure.legend(ax.lines, labels, loc="outside lower center", ncols=2)
        cost_label = f"{cost_name} in{unit}" if unit else cost_name
        ax.set(xlabel=plots.plain(cost_label), ylim=(0, 1.02))
        ax.set(ylabel="share who are approved\nat this cost or less")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(axis="y")

    return _svg(draw, _HEIGHT + _ROW_HEIGHT * len(set(names)) / 2)


def _approved_within(group: pd.DataFrame, costs: Costs) -> Probabilities:
    """The expected proportion of the group who are approved by plans of at most each cost.

    A person counts by their probability of approval, so a cheap but unlikely plan adds little.
    """
    cheapest_first = group.sort_values("expected cost")
    approvals_so_far = np.append(0, cheapest_first["probability"].cumsum())
    people_within = cheapest_first["expected cost"].searchsorted(costs, "right")
    return approvals_so_far[people_within] / len(group)


def _svg(draw: Callable[[Axes], None], height: float = _HEIGHT) -> str:
    svg = io.BytesIO()
    with rc_context(plots.STYLE | _SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|.* not support .* natively")
        figure = Figure(figsize=(_WIDTH, height))
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Creator": None, "Date": None})
    return base64.b64encode(svg.getvalue()).decode()


def _shortened(name: str) -> str:
    return name if len(name) <= _MOST_LETTERS else f"{name[: _MOST_LETTERS - 1]}…"
