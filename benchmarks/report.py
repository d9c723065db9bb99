"""Write benchmarks/results/ into docs/benchmarks.md, below its "Results" heading."""

import os
import platform
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from calls import CROWD
from measure import RESULTS

from agency import plots
from agency.studies import figures

DOCS = Path(__file__).parents[1] / "docs"
quality, speed, no_budget, uct, dice, amounts, chance = (
    pd.read_csv(RESULTS / f"{name}.csv")
    for name in ("quality", "speed", "no_budget", "uct", "dice", "amounts", "chance_and_amounts")
)
SHOWN = ["greedy", "curves", "beam 16", "MCTS 300", "MCTS 1000", "exact"]


def markdown(table: pd.DataFrame, *, shares: bool = False) -> str:
    def cell(name: str, value: object) -> str:
        if isinstance(value, str) or pd.isna(value):
            return value if isinstance(value, str) else ""
        if shares or "share" in name:
            return f"{value:.1%}"
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    rows = [[cell(name, value) for name, value in row.items()] for row in table.to_dict("records")]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [list(table), ["---"] * table.shape[1], *rows]
    )


def by_policy(column: str) -> pd.DataFrame:
    """A row for each problem, and a column for each policy."""
    setting = quality["setting"].map(" {:.0f}".format, na_action="ignore").fillna("")
    runs = quality.assign(policy=quality["method"] + setting)
    return runs.pivot_table(column, "problem", "policy", sort=False)[SHOWN].reset_index()


def calls_table(group: str, size: int) -> str:
    """A row for each call, and a column for each setting. A cell says if it has fewer people."""
    runs = pd.read_csv(RESULTS / "calls.csv")
    rows: dict[str, dict[str, str]] = {}
    for run in runs[runs["group"] == group].itertuples():
        multiple = f"{run.multiple:.1f}" if run.multiple < 10 else f"{run.multiple:.0f}"
        details = f"{1000 * run.seconds:.0f} ms" if run.seconds < 1 else f"{run.seconds:.1f} s"
        if run.people < size:
            details += f", {run.people:,} people"
        row = rows.setdefault(run.call, {"call": run.call})
        row[f"{run.actions} actions, budget {run.budget}"] = f"**{multiple}** ({details})"
    return markdown(pd.DataFrame(rows.values()))


def draw() -> str:
    """Save the figure, and return its title."""
    plt.rcParams.update(plots.STYLE)
    runs = quality[quality["method"].isin(["greedy", "curves", "beam", "MCTS"])]
    # Greedy advice and curves have no use for more rows, so their lines are level.
    level = runs.query("method in ['greedy', 'curves']").assign(
        **{"rows a person": runs["rows a person"].max()}
    )
    runs, looks = pd.concat([runs, level]), dict.fromkeys(["greedy", "curves"], {"markevery": [0]})
    usual = runs.query("method == 'MCTS' and setting == 1000")["share"]
    title = (
        f"With a limit of 1,000 queries, MCTS gets at least 98% of the optimum on "
        f"{(usual >= 0.98).sum()} of {len(usual)} problems"
    )
    figure, axes = figures.panels(title, 4, 2, height=2.1, sharex=True)
    for ax, (problem, table) in zip(axes.flat, runs.groupby("problem", sort=False), strict=False):
        figures.lines(ax, table.reset_index(), "rows a person", "share", by="method", looks=looks)
        ax.set(title=problem, xscale="log", xlabel="", ylabel="")
        ax.tick_params(labelbottom=True)
        figures.percent(ax.yaxis, ticks=4)
    figure.supxlabel("queries for one person", fontsize=11)
    figure.supylabel("share of the best possible improvement", fontsize=11)
    figures.label_ends(*figure.axes)
    figure.savefig(DOCS / "quality_against_queries.png", dpi=150, metadata={"Software": None})
    return title


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, one thread; Python {platform.python_version()}"


if __name__ == "__main__":
    crowds = speed.query("group in ['small', 'large']")
    crowds = crowds[["method", "people", "rows scored", "seconds", "model seconds", "peak MB"]]
    settled = no_budget[["threshold", "people", "proven", "rows a person", "seconds"]]
    whole = amounts.query("pieces == 1 and refused == 'no'")
    whole = whole.drop(columns=["pieces", "refused", "equal"])
    textbook = uct.drop(columns=["UCT seconds", "speed-up, together"])
    sections = {
        "How much of the best gain does each policy get?": (
            f"![{draw()}.](quality_against_queries.png)\n\n"
            + markdown(by_policy("share").drop(columns="exact"), shares=True)
        ),
        "How many seconds does each take?": markdown(by_policy("seconds")),
        "How do the planners cope with a crowd?": markdown(crowds),
        "How many times the model's time does each call take, for one person?": calls_table(
            "one person", 1
        ),
        f"How many times the model's time does each call take, for {CROWD:,} people?": calls_table(
            "crowd", CROWD
        ),
        "What does a proof with no budget cost?": markdown(settled),
        "What does declaring an amount monotone save?": markdown(whole),
        "Does that proof survive a stochastic action?": markdown(
            pd.read_csv(RESULTS / "monotone_and_chance.csv")
        ),
        "Do amounts work beside a stochastic action?": markdown(chance.drop(columns="proven")),
        "Would textbook UCT do?": markdown(textbook),
        "Would DiCE do, for 20 denied applicants?": markdown(dice),
    }
    page = DOCS / "benchmarks.md"
    method = page.read_text(encoding="utf-8").partition("## Results\n")[0]
    results = "".join(f"\n### {title}\n\n{body}\n" for title, body in sections.items())
    page.write_text(
        f"{method}## Results\n\nMeasured on: {hardware()}.\n{results}", encoding="utf-8"
    )
