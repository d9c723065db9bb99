"""The pictures of the map: every fit is a point, and no axis cuts one off."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agency import plots


def strips(table: pd.DataFrame, column: str, title: str, label: str) -> Figure:
    """A panel for each `data` and `model`, with a row for each `advice` and its mean written in."""
    data, models, advice = (list(table[name].unique()) for name in ("data", "model", "advice"))
    colors = {name: plots.style_of(name)["color"] for name in advice}
    figure, axes = plt.subplots(
        len(data), len(models), figsize=(11, 7), sharex=True, sharey=True, squeeze=False
    )
    for (name, model), fits in table.groupby(["data", "model"], sort=False):
        ax = axes[data.index(name), models.index(model)]
        sns.stripplot(
            fits,
            x=column,
            y="advice",
            hue="advice",
            palette=colors,
            jitter=False,
            alpha=0.6,
            size=7,
            ax=ax,
        )
        for row, mean in enumerate(fits.groupby("advice")[column].mean()[advice]):
            ax.text(
                1.25,
                row,
                f"{mean:.0%}",
                ha="right",
                va="center",
                transform=ax.get_yaxis_transform(),
            )
        ax.set(xlabel="", ylabel="")
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.grid(axis="x")
    for ax, model in zip(axes[0], models, strict=True):
        ax.set_title(model.capitalize())
    for ax, name in zip(axes[:, 0], data, strict=True):
        ax.set_ylabel(name, fontsize=12)
    figure.suptitle(title, fontsize=13)
    figure.supxlabel(label, fontsize=10)
    return figure


def signs(fits: pd.DataFrame, measurements: list[str]) -> Figure:
    """Each cheap measurement against greedy advice's `loss`, with a point for each fit."""
    figure, axes = plt.subplots(1, len(measurements), figsize=(10, 4), sharey=True)
    for ax, name in zip(axes, measurements, strict=True):
        sns.scatterplot(
            fits,
            x=name,
            y="loss",
            hue="model",
            style="data",
            palette="colorblind",
            s=55,
            alpha=0.8,
            ax=ax,
            legend=ax is axes[-1],
        )
        ax.set(ylabel="share of the optimum that greedy advice loses")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    sns.move_legend(axes[-1], "upper left", bbox_to_anchor=(1, 1))
    return figure
