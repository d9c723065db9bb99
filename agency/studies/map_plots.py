"""Draw the results of `advice_map`. Each replicate is a dot, and the axes include every dot."""

import textwrap
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agency import plots
from agency.studies import figures

_LABEL = "share of the best possible improvement (each dot is one fitted model)"
_ROW = 0.24  # inches of height for each kind of advice
_MARGIN = 0.5  # inches of height for the rest of a panel
_LEAST_HEIGHT = 1.6  # inches
_PANEL_WIDTH = 1.75  # inches
_LABELS_WIDTH = 1.15  # inches, to the left of the panels
_LETTERS = 22  # on a line of a row's label
_SHARED: dict[str, Any] = {"sharex": True, "sharey": True, "squeeze": False}


def by_model(shares: pd.DataFrame, title: str) -> Figure:
    """Draw a panel for each model, pooling the data sets.

    Parameters
    ----------
    shares : DataFrame
        A row for each replicate and policy, with the columns `model`, `advice` and `share`. There
        may be any number of models and kinds of advice.
    title : str
        The figure's title.

    Returns
    -------
    Figure
        Each panel has a row for each kind of advice, with a dot for each replicate, and the mean
        with its 95% interval.

    See Also
    --------
    by_data : Keep the data sets apart.
    """
    models = list(shares["model"].unique())
    advice = list(shares["advice"].unique())
    columns = min(2, len(models))
    height = max(_MARGIN + _ROW * len(advice), _LEAST_HEIGHT)
    figure, axes = figures.panels(
        title, ceil(len(models) / columns), columns, height=height, **_SHARED
    )
    for ax, (model, fits) in zip(axes.flat, shares.groupby("model", sort=False), strict=False):
        figures.dots(ax, fits, "share", "advice", "{:.0%}", order=advice)
        ax.set(title=_heading(model), xlabel="")
        figures.percent(ax.xaxis, ticks=3)
    if len(models) < axes.size:
        axes[-1, -1].remove()
        axes[-2, -1].tick_params(labelbottom=True)
    figure.supxlabel(_LABEL, size="medium")
    return figure


def by_data(shares: pd.DataFrame, title: str) -> Figure:
    """Draw a grid of panels, with a row for each model and a column for each data set.

    Parameters
    ----------
    shares : DataFrame
        A row for each replicate and policy, with the columns `data`, `model`, `advice` and
        `share`. There may be any number of data sets, models and kinds of advice.
    title : str
        The figure's title.

    Returns
    -------
    Figure
        Each panel has a row for each kind of advice, with a dot for each replicate. The mean is
        written beside it.

    See Also
    --------
    by_model : Pool the data sets.
    """
    models = list(shares["model"].unique())
    data = list(shares["data"].unique())
    advice = list(shares["advice"].unique())
    height = max(_MARGIN / 2 + _ROW * len(advice), _LEAST_HEIGHT / len(models))
    figure, axes = figures.panels(title, len(models), len(data), height=height, **_SHARED)
    figure.set_figwidth(max(figure.get_figwidth(), _LABELS_WIDTH + _PANEL_WIDTH * len(data)))
    for (row, column), ax in np.ndenumerate(axes):
        fits = shares[(shares["model"] == models[row]) & (shares["data"] == data[column])]
        figures.dots(ax, fits, "share", "advice", "{:.0%}", intervals=False, order=advice)
        label = plots.plain(textwrap.fill(str(models[row]), _LETTERS))
        ax.set(xlabel="", ylabel=label, title="" if row else plots.plain(data[column]))
        ax.label_outer()
        figures.percent(ax.xaxis, ticks=2)
    figure.supxlabel(_LABEL, size="medium")
    return figure


def _heading(name: object) -> str:
    """Capitalise the first letter, and leave the rest, so that "XGBoost" keeps its capitals."""
    return plots.plain(str(name)[:1].upper() + str(name)[1:])
