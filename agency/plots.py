"""Plots of plans, what-if curves and summaries, which users, reports and notebooks share.

Each plot draws on the `ax` that it is given, or on a new figure, and returns the axes. A policy has
the same colour and marker in every plot.
"""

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

from agency._util.checks import check_same_for_everyone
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
_FAINT = "#C9D0D8"  # for the curves that are not named
_VARIANT_DASHES = ["-.", ":", "--"]  # for further variants of one policy, which share its colour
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
    """Escape text, so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def style_of(policy: object) -> dict[str, Any]:
    """Look up the colour and marker that the plots use for a policy.

    Parameters
    ----------
    policy : str
        The policy's name. Only its first word counts, in upper or lower case. The known words are
        random, greedy, gradient, LIME, beam, MCTS, DQN, exact, SHAP, reasons and curves.

    Returns
    -------
    dict
        The keywords `color`, `marker`, `linestyle` and `zorder`, for matplotlib's `plot`. It is
        empty if the first word is not known.

    Examples
    --------
    >>> from agency import plots
    >>> plots.style_of("greedy, with a larger budget")["marker"]
    's'
    """
    first_word = str(policy).replace(",", " ").partition(" ")[0].lower()
    for position, (name, (color, marker)) in enumerate(POLICY_STYLES.items()):
        if name.lower() == first_word:
            return {
                "color": color,
                "marker": marker,
                "linestyle": "-" if marker else "--",
                "zorder": 2 + position / 10,  # planners are drawn on top where lines coincide
            }
    return {}


def _spare_styles(count: int) -> Iterator[dict[str, Any]]:
    """Colours and markers that no known policy has. After the shapes come numerals."""
    colors = [*_CURVE_COLORS, *sns.husl_palette(count, l=0.5)]
    numerals = [f"${number + 1}$" for number in range(count)]
    markers = [*"*Xph8H", *numerals]
    for color, marker in zip(colors, markers, strict=False):
        yield {"color": color, "marker": marker}


def curves(summary: pd.DataFrame, column: str = "change", *, ax: Axes | None = None) -> Axes:
    """Plot a column of `summarize` against the budget, with a line for each policy.

    Parameters
    ----------
    summary : DataFrame
        The table from `summarize`, or any table with the columns `policy` and `budget`.
    column : str, default "change"
        The column to plot. If the table has `low` and `high` columns for it, such as `change low`
        and `change high`, the interval between them is shaded.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default the plot gets a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    agency.summarize : Make the table.
    style_of : Look up a policy's colour and marker.

    Examples
    --------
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
    spare_styles = _spare_styles(summary["policy"].nunique())
    for policy, rows in summary.sort_values("budget", kind="stable").groupby("policy", sort=False):
        style = style_of(policy) or next(spare_styles)
        earlier_variants = sum(line.get_color() == style["color"] for line in lines)
        if earlier_variants:
            style["linestyle"] = _VARIANT_DASHES[(earlier_variants - 1) % len(_VARIANT_DASHES)]
        sns.lineplot(
            x=rows["budget"].to_numpy(),
            y=rows[column].to_numpy(),
            estimator=None,
            legend=False,
            ax=ax,
            label=plain(policy),
            markeredgecolor="auto",
            **style,
        )
        lines.append(ax.lines[-1])
        if f"{column} low" in rows:
            low = rows[f"{column} low"]
            high = rows[f"{column} high"]
            color = lines[-1].get_color()
            ax.fill_between(rows["budget"], low, high, color=color, alpha=0.15, lw=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="budget", ylabel=column)
    ax.grid(axis="y")
    ax.legend(lines, [str(line.get_label()) for line in lines])
    return ax


def bars(table: pd.DataFrame, column: str, *, ax: Axes | None = None, color: Any = NEUTRAL) -> Axes:
    """Plot a column as horizontal bars, one for each row of a table.

    Parameters
    ----------
    table : DataFrame
        Any table, such as `report.actions` or `report.groups`. Its index labels the bars.
    column : str
        The column to plot. If the table has `low` and `high` columns for it, such as `gain low` and
        `gain high`, a line marks the interval between them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default the plot gets a new figure.
    color : color or sequence of colors, default "#56677A"
        One matplotlib colour for all the bars, or one for each row.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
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
    row_colors = np.broadcast_to(to_rgba_array(color), (len(table), 4))
    colors = row_colors[~np.isnan(lengths)]  # a missing value gets no bar
    # The new bars are the last patches, since the axes may have had others.
    for bar, shade in zip(ax.patches[::-1], colors[::-1], strict=False):
        bar.set_facecolor(tuple(shade))
    if f"{column} low" in table:
        ax.hlines(places, table[f"{column} low"], table[f"{column} high"], color="black", lw=1.2)
    ax.set_yticks(places, [plain(label) for label in table.index])
    ax.set(xlabel=column, ylim=(len(table) - 0.4, -0.6))
    ax.grid(axis="x")
    return ax


def plan(steps: pd.DataFrame, *, reach: float | None = None, ax: Axes | None = None) -> Axes:
    """Plot one person's plan: each action, what it changes, and the score after it.

    Consecutive repeats of an action are drawn as one step.

    Parameters
    ----------
    steps : DataFrame
        The table from `agency.steps`.
    reach : float, optional
        Approval threshold, which is drawn as a dotted line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default the plot gets a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `reach` is a function or a column, in place of one number.

    See Also
    --------
    agency.steps : Make the table.

    Examples
    --------
    >>> import agency as ag
    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> steps = ag.steps(mdp, people.head(1), ["close a card", "repay 500"])
    >>> plots.plan(steps, reach=645).get_xlabel()
    'score'
    """
    check_same_for_everyone("reach", reach)
    steps = _with_repeats_merged(steps)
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


def _with_repeats_merged(steps: pd.DataFrame) -> pd.DataFrame:
    """A row for each run of one action, with the changes from the run's start to its end."""
    starts_run = steps["action"] != steps["action"].shift()
    starts_run |= steps.index == 1  # even if the first action is named "start", as row 0 is
    rows = []
    for _, run in steps.groupby(starts_run.cumsum()):
        last = run.iloc[-1]
        action = phrase(str(last["action"]), len(run), last.get("amount"), last.get("unit", ""))
        changes = _overall_changes(run["changes"]) if len(run) > 1 else ""
        rows.append((action, changes or last["changes"], last["score"]))
    return pd.DataFrame(rows, columns=["action", "changes", "score"])


def _overall_changes(changes: pd.Series) -> str:
    """Merge texts such as "x: 0 → 1" and "x: 1 → 2" into "x: 0 → 2"."""
    first_values: dict[str, str] = {}  # such as "x: 0", by column
    merged = {}
    for change in "; ".join(changes).split("; "):
        old, arrow, new = change.partition(" → ")
        column = old.rpartition(": ")[0]
        first_values.setdefault(column, old)
        merged[column] = first_values[column] + arrow + new
    return "; ".join(merged.values())


def what_if(
    mdp: MDP,
    person: pd.DataFrame,
    budget: float,
    *,
    plan: Sequence[Step] | None = None,
    reach: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot one person's expected score after taking each action once, twice and so on.

    Each action has a what-if curve, which ends where the action is no longer allowed or the budget
    runs out. A ring marks how much of each action a plan takes.

    Parameters
    ----------
    mdp : MDP
        The model and the actions that people can take, usually from `agency.from_table`.
    person : DataFrame
        A table of one row, such as `people.loc[[label]]`.
    budget : float
        The most that the person can spend on actions.
    plan : sequence, optional
        The plan to mark, such as one cell of the `plan` column of `agency.advise`. By default it is
        the plan that the policy `Curves` advises.
    reach : float, optional
        Approval threshold, which is drawn as a dotted line. The default plan then aims for it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default the plot gets a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If `person` does not have exactly one row, if `plan` is not allowed or costs more than the
        budget, or if `budget` or `reach` is not one number.

    See Also
    --------
    agency.Curves : The policy that advises from these curves.

    Notes
    -----
    The legend names the plan's actions, and then the best of the rest until it has four. Any others
    are grey. Where actions have amounts, the curves are drawn against their cost.

    Examples
    --------
    >>> from agency import plots
    >>> from agency.studies.example import mdp, people
    >>> ax = plots.what_if(mdp, people.head(1), budget=4)
    >>> ax.get_legend_handles_labels()[1]
    ['repay 500 (plan: 3)', 'close a card (plan: 1)']
    """
    scores, counts = marked_curves(mdp, person, budget, plan, reach)
    ax = ax or plt.subplots(figsize=(8, 4), layout="constrained")[1]
    lines = []
    labels = []
    for position, (action, count) in enumerate(zip(counts.index, counts, strict=True)):
        x_per_unit = mdp.costs.get(action, 1) if mdp.amounts else 1
        curve = scores[action].set_axis(scores[action].index * x_per_unit)
        is_planned = count > 0
        if position >= _NAMED_CURVES and not is_planned:
            ax.plot(curve, color=_FAINT, linewidth=1, zorder=1)
            continue
        size = counted(count, unit_of(mdp, action))
        label = plain(f"{action} (plan: {size})" if is_planned else action)
        color = _CURVE_COLORS[position % len(_CURVE_COLORS)]
        marker = _CURVE_MARKERS[position % len(_CURVE_MARKERS)]
        width = 2.2 if is_planned else 1
        lines += ax.plot(curve, color=color, marker=marker, mfc="none", lw=width, label=label)
        labels.append(label)
        planned_x = count * x_per_unit
        # The planned amount is off the curve if it is allowed only after another action.
        if is_planned and planned_x in curve.index:
            planned_score = curve.loc[planned_x]
            ax.scatter(planned_x, planned_score, s=150, c="none", edgecolors=color, lw=2, zorder=3)
    if reach is not None:
        lines.append(ax.axhline(reach, color=NEUTRAL, linestyle=":"))
        labels.append(f"threshold, {reach:g}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="cost" if mdp.amounts else "times that the action is tried", ylabel="score")
    ax.grid(axis="y")
    ax.legend(lines, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
