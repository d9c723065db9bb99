"""The few plots that users, reports and notebooks share. Each policy has one colour and marker."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from agency._util.wording import counted
from agency.advice.what_if import marked_curves
from agency.advice.words import phrase, unit_of
from agency.mdp import MDP, Step

# Okabe and Ito's colour-blind-safe palette. Markers repeat the distinction for print.
POLICY_STYLES = {
    "random": ("#999999", "x"),
    "greedy": ("#E69F00", "s"),
    "gradient": ("#CC79A7", "v"),
    "LIME": ("#D55E00", "^"),
    "beam": ("#56B4E9", "D"),
    "MCTS": ("#0072B2", "o"),
    "DQN": ("#009E73", "P"),
    "exact": ("#000000", ""),
    "SHAP": ("#882255", "<"),  # the rest are Paul Tol's, since the palette above is used up
    "reasons": ("#999933", ">"),
    "curves": ("#117733", "d"),
}
NEUTRAL = "#56677A"
_CURVE_COLORS = ["#332288", "#CC6677", "#44AA99", "#AA4499", "#997700", "#6699CC", "#661100"]
_CURVE_MARKERS = "os^vD<>"  # hollow, so that each shows where curves coincide
_NAMED_CURVES = 4  # more would crowd one another, unless a plan takes them
_FAINT = "#C9D0D8"
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
}


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def style_of(policy: object) -> dict[str, Any]:
    """Line properties for a policy, by the first word of its name; empty if it has none.

    >>> from agency import plots
    >>> plots.style_of("greedy, with a larger budget")["marker"]
    's'
    """
    word = str(policy).replace(",", " ").partition(" ")[0].lower()
    for place, (name, (color, marker)) in enumerate(POLICY_STYLES.items()):
        if name.lower() == word:  # planners are drawn on top where lines coincide
            line = "-" if marker else "--"
            return {"color": color, "marker": marker, "linestyle": line, "zorder": 2 + place / 10}
    return {}


def _spare_styles(count: int) -> Iterator[dict[str, Any]]:
    """Colours and markers that no named policy has. After the shapes come numerals."""
    colors = [*_CURVE_COLORS, *sns.husl_palette(count, l=0.5)]
    markers = [*"*Xph8H", *(f"${number + 1}$" for number in range(count))]
    return ({"color": color, "marker": own} for color, own in zip(colors, markers, strict=False))


def curves(summary: pd.DataFrame, column: str = "change", *, ax: Axes | None = None) -> Axes:
    """A column of `summarize` against the budget: a line for each policy, with its interval.

    >>> import agency as ag
    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> results = ag.compare(mdp, people, {"random": ag.Random(), "exact": ag.Exact()}, [1, 2, 4])
    >>> ax = plots.curves(ag.summarize(results))
    >>> ax.get_legend_handles_labels()[1]
    ['random', 'exact']
    """
    ax = ax or plt.subplots()[1]
    lines: list[Any] = []
    spare = _spare_styles(summary["policy"].nunique())
    for policy, rows in summary.sort_values("budget", kind="stable").groupby("policy", sort=False):
        style = style_of(policy) or next(spare)
        if siblings := sum(line.get_color() == style.get("color") for line in lines):
            style["linestyle"] = ["-.", ":", "--"][(siblings - 1) % 3]  # variants of one policy
        look = {"label": plain(policy), "markeredgecolor": "auto", **style}
        x, y = rows["budget"].to_numpy(), rows[column].to_numpy()
        sns.lineplot(x=x, y=y, estimator=None, legend=False, ax=ax, **look)
        lines.append(ax.lines[-1])
        if f"{column} low" in rows:
            ends = rows[f"{column} low"], rows[f"{column} high"]
            ax.fill_between(rows["budget"], *ends, color=lines[-1].get_color(), alpha=0.15, lw=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="budget", ylabel=column)
    ax.grid(axis="y")
    ax.legend(lines, [str(line.get_label()) for line in lines])
    return ax


def bars(table: pd.DataFrame, column: str, *, ax: Axes | None = None, color: Any = NEUTRAL) -> Axes:
    """A bar for each row, with its interval if the table has `low` and `high` columns for it.

    >>> import agency as ag
    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> ax = plots.bars(ag.audit(mdp, people, budget=4, lime_people=0).actions, "in plan")
    >>> len(ax.patches)
    2
    """
    ax = ax or plt.subplots()[1]
    places = range(len(table))
    lengths = table[column].to_numpy(float)
    sns.barplot(x=lengths, y=places, orient="y", width=0.7, errorbar=None, ax=ax)
    colors = np.broadcast_to(to_rgba_array(color), (len(table), 4))[~np.isnan(lengths)]
    for bar, shade in zip(ax.patches[::-1], colors[::-1], strict=False):
        bar.set_facecolor(tuple(shade))
    if f"{column} low" in table:
        ax.hlines(places, table[f"{column} low"], table[f"{column} high"], color="black", lw=1.2)
    ax.set_yticks(places, [plain(label) for label in table.index])
    ax.set(xlabel=column, ylim=(len(table) - 0.4, -0.6))
    ax.grid(axis="x")
    return ax


def plan(steps: pd.DataFrame, *, reach: float | None = None, ax: Axes | None = None) -> Axes:
    """The table from `steps`: each action, what it changes, and the score after it.

    Repeats in a row are drawn as one step.

    >>> import agency as ag
    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> steps = ag.steps(mdp, people.head(1), ["close a card", "repay 500"])
    >>> plots.plan(steps, reach=645).get_xlabel()
    'score'
    """
    steps = _shortened(steps)
    ax = ax or plt.subplots(figsize=(8, 1.2 + 0.65 * len(steps)), layout="constrained")[1]
    # Arrows along the axis of scores: a line through the rows would fall even as the score rose.
    ax.plot(steps["score"], steps.index, "o", color=NEUTRAL)
    arrow = {"arrowstyle": "-|>", "color": NEUTRAL, "linewidth": 2, "shrinkA": 0}
    for step, (old, new) in zip(steps.index[1:], pairwise(steps["score"]), strict=True):
        ax.annotate("", (new, step), (old, step), arrowprops=arrow)
    labels = (steps["action"] + "\n" + steps["changes"].str.replace("; ", "\n")).str.strip()
    ax.set_yticks(steps.index, [plain(label) for label in labels], fontsize=9)
    if reach is not None:
        ax.axvline(reach, color=NEUTRAL, linestyle=":", label=f"threshold, {reach:g}")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1))
    ax.set(xlabel="score", ylim=(len(steps) - 0.5, -0.5))
    ax.grid(axis="y")
    return ax


def _shortened(steps: pd.DataFrame) -> pd.DataFrame:
    """A row for each run of one action, with the changes from its start to its end."""
    rows, starts = [], (steps["action"] != steps["action"].shift()) | (steps.index == 1)
    for _, run in steps.groupby(starts.cumsum()):
        last = run.iloc[-1]
        changes: dict[str, str] = {}
        for change in "; ".join(run["changes"]).split("; ") if len(run) > 1 else []:
            old, arrow, new = change.partition(" → ")
            column = old.rpartition(": ")[0]
            changes[column] = changes.get(column, old).partition(" → ")[0] + arrow + new
        action = phrase(str(last["action"]), len(run), last.get("amount"), last.get("unit", ""))
        rows.append((action, "; ".join(changes.values()) or last["changes"], last["score"]))
    return pd.DataFrame(rows, columns=["action", "changes", "score"])


def what_if(
    mdp: MDP,
    person: pd.DataFrame,
    budget: float,
    *,
    plan: Sequence[Step] | None = None,
    reach: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One person's what-if curves: the expected score after each action is tried so many times.

    A curve ends where its action is no longer allowed, or the budget runs out.
    A ring marks how often `plan` takes each action; by default it is the plan that `Curves`
    advises. The plan's actions and the best of the rest are named, and any others are grey.
    Where actions have amounts, the curves are drawn against their cost.

    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> ax = plots.what_if(mdp, people.head(1), budget=4)
    >>> ax.get_legend_handles_labels()[1]
    ['repay 500 (plan: 3)', 'close a card (plan: 1)']
    """
    scores, counts = marked_curves(mdp, person, budget, plan, reach)
    ax = ax or plt.subplots(figsize=(8, 4), layout="constrained")[1]
    named, labels = [], []
    for place, (action, count) in enumerate(zip(counts.index, counts, strict=True)):
        curve, price = scores[action], mdp.costs.get(action, 1) if mdp.amounts else 1
        curve = curve.set_axis(curve.index * price)
        if place >= _NAMED_CURVES and not count:
            ax.plot(curve, color=_FAINT, linewidth=1, zorder=1)
            continue
        size = counted(count, unit_of(mdp, action))
        labels.append(plain(f"{action} (plan: {size})" if count else action))
        color = _CURVE_COLORS[place % len(_CURVE_COLORS)]
        marker, width = _CURVE_MARKERS[place % len(_CURVE_MARKERS)], 2.2 if count else 1
        named += ax.plot(curve, color=color, marker=marker, mfc="none", lw=width, label=labels[-1])
        if count and count * price in curve.index:  # else it is allowed only after another action
            ring = count * price, curve.loc[count * price]
            ax.scatter(*ring, 150, "none", edgecolors=color, lw=2, zorder=3)
    if reach is not None:
        labels.append(f"threshold, {reach:g}")
        named.append(ax.axhline(reach, color=NEUTRAL, linestyle=":"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="cost" if mdp.amounts else "times that the action is tried", ylabel="score")
    ax.grid(axis="y")
    ax.legend(named, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
