"""The report's figures, each as an SVG file in base64.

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

_WIDTH, _HEIGHT, _ROW = 6, 3, 0.27  # inches
_MOST_BARS, _LETTERS = 25, 30
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "agency"}  # same bytes each run
_LOOKS = list(product(["-", "--", ":", "-.", (0, (8, 2))], sns.color_palette("colorblind")))


def _svg(draw: Callable[[Axes], object], height: float = _HEIGHT) -> str:
    with rc_context(plots.STYLE | _SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|.* not support .* natively")
        figure, svg = Figure(figsize=(_WIDTH, height)), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Creator": None, "Date": None})
    return base64.b64encode(svg.getvalue()).decode()


def _short(name: str) -> str:
    return name if len(name) <= _LETTERS else f"{name[: _LETTERS - 1]}…"


def bars(table: pd.DataFrame, column: str, label: str) -> str:
    def draw(ax: Axes) -> None:
        plots.bars(table.head(_MOST_BARS).rename(index=_short), column, ax=ax).set(xlabel=label)
        if label.startswith("share"):
            ax.xaxis.set_major_formatter(PercentFormatter(1))

    return _svg(draw, 1 + _ROW * min(len(table), _MOST_BARS))


def gains(table: pd.DataFrame) -> str:
    rows, lowest = table.reset_index().assign(policy="best plan"), min(0, table["gain"].min())
    return _svg(lambda ax: plots.curves(rows, "gain", ax=ax).set_ylim(bottom=lowest))


def efforts(denied: pd.DataFrame, cost: str, unit: str) -> str:
    """Each group's expected share of approvals, from the plans that cost at most so much.

    A person counts by their probability of approval, so a cheap long shot adds little.
    """
    names = denied.get("group", pd.Series("everyone", denied.index)).to_numpy()
    costs = np.unique(denied["expected cost"][denied["probability"] > 0])
    steps = np.array([0, *costs, 1.1 * costs.max()])

    def draw(ax: Axes) -> None:
        labels = []
        for (name, group), (line, color) in zip(denied.groupby(names), _LOOKS, strict=False):
            ordered = group.sort_values("expected cost")
            approvals = np.append(0, ordered["probability"].cumsum())
            shares = approvals[ordered["expected cost"].searchsorted(steps, "right")] / len(group)
            sns.lineplot(x=steps, y=shares, drawstyle="steps-post", ls=line, color=color, ax=ax)
            labels.append(plots.plain(f"{_short(str(name))} ({len(group):,})"))
        ax.figure.legend(ax.lines, labels, loc="outside lower center", ncols=2)
        ax.set(xlabel=plots.plain(f"{cost} in{unit}" if unit else cost), ylim=(0, 1.02))
        ax.set(ylabel="share who are approved\nat this cost or less")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(axis="y")

    return _svg(draw, _HEIGHT + _ROW * len(set(names)) / 2)
