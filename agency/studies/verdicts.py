"""Each claim of the paper, tested against the tables that the notebooks save."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from agency.studies.paper import result

_SLIGHT_LEAD = 0.01


class _Finding(NamedTuple):
    where: str
    claim: str
    measured: str
    holds: bool
    partly: bool = False


def table(margin: float) -> pd.DataFrame:
    """`margin` is the share of its own gain by which planning must lead for a clear win."""
    findings = [
        *_toys(),
        *_figure_3(margin),
        _actions(),
        _groups(),
        *_household(margin),
        _query_access(),
        _explainers(margin),
        _learning(),
    ]
    return pd.DataFrame(
        {
            "where": where,
            "claim": claim,
            "what we measure": measured,
            "verdict": "reproduced" if holds else "partly" if partly else "not reproduced",
        }
        for where, claim, measured, holds, partly in findings
    ).set_index("where")


def _toys() -> Iterator[_Finding]:
    first = result("fig1_line").query("policy == 'exact'").set_index("budget")["action"]
    moves = ", ".join(f"{budget} {move}" for budget, move in first.items())
    claim = "The best direction depends on the budget"
    measured = f"Best first move by budget: {moves}. True by construction."
    yield _Finding("Figure 1", claim, measured, first.nunique() == 2)

    grid = result("fig2_grid").pivot(index="budget", columns="policy", values="after")
    short = grid.index[grid["greedy"] < grid["exact"]].tolist()
    claim = "Greedy advice fails even on a monotonic score"
    measured = f"It falls short at budgets {short}. True by construction."
    yield _Finding("Figure 2", claim, measured, bool(short))


def _planning_wins(where: str, case: str, rows: pd.DataFrame, margin: float, why: str) -> _Finding:
    gain = (rows["after"] - rows["before"]).groupby(rows["policy"]).mean()
    shares = gain[["greedy", "gradient", "LIME"]] / gain["MCTS"]
    measured = (
        f"Averaged over the budgets, the best local policy ({shares.idxmax()}) gets "
        f"{shares.max():.1%} of what MCTS gains. {why}"
    )
    claim, lead = f"Planning beats local advice {case}", 1 - shares.max()
    return _Finding(where, claim, measured, lead >= margin, lead >= _SLIGHT_LEAD)


def _figure_3(margin: float) -> Iterator[_Finding]:
    rows, why = result("fig3_simple_credit"), "The stand-in is smooth, which suits local advice."
    yield _planning_wins("Figure 3, left", "on simple credit", rows, margin, why)
    models, why = result("fig3_recidivism").groupby("model"), "A forest has flat stretches."
    for side, (model, rows) in zip(["centre", "right"], models, strict=True):
        yield _planning_wins(f"Figure 3, {side}", f"on recidivism, {model}", rows, margin, why)


def _actions() -> _Finding:
    effects = result("fig4_actions").drop(columns=["chance", "dollars lost"])
    several = (effects.select_dtypes("number") != 0).sum(axis=1) > 1
    measured = (
        f"Beside paying the minimum, {several.sum()} of our {len(several)} actions change several "
        "quantities. The actions are ours, so this is a reconstruction and no test."
    )
    claim = "Realistic actions touch several features"
    return _Finding("Figure 4", claim, measured, False, several.any())


def _groups() -> _Finding:
    groups, gaps = result("fig5_groups"), result("group_gaps")
    gap = gaps[gaps["gap"] == "African-American − Caucasian"].set_index("model")["after"]
    measured = (
        f"Mean risk falls by {groups['fall'].min():.3f} to {groups['fall'].max():.3f}. "
        f"The African-American − Caucasian gap after advice is {gap['with race and sex']:.3f} "
        f"with race and sex, and {gap['without race and sex']:.3f} without."
    )
    claim = "Advice lowers every group's risk, under both models"
    return _Finding("Figure 5", claim, measured, (groups["fall low"] > 0).all())


def _household(margin: float) -> Iterator[_Finding]:
    rows, why = result("fig6_no_debt"), "The lead rests on an assumed reward for credit mix."
    yield _planning_wins("Figure 6", "for a household with no debt", rows, margin, why)
    rows, why = result("fig7_sudden_debt"), "The best move, a loan, also pays at once."
    yield _planning_wins("Figure 7", "after a sudden debt", rows, margin, why)


def _query_access() -> _Finding:
    worst = result("fig3_recidivism").query("policy == 'MCTS'")["share"].min()
    claim = "Query access is enough to find near-optimal incentives"
    measured = f"On recidivism, MCTS gets {worst:.1%} of the exact optimum at its worst budget."
    return _Finding("Conclusions", claim, measured, worst >= 0.99)


def _explainers(margin: float) -> _Finding:
    shares = result("advice_by_model").pivot(index="model", columns="policy", values="share")
    shares = shares[["LIME", "gradient"]].drop("logistic regression")
    ranges = " and ".join(f"{name} {s.min():.0%} to {s.max():.0%}" for name, s in shares.items())
    claim = "LIME and gradients advise poorly on non-linear models"
    measured = f"Share of the optimum under three non-linear models: {ranges}."
    fails = shares.mean() <= 1 - margin
    return _Finding("Conclusions", claim, measured, fails.all(), fails.any())


def _learning() -> _Finding:
    tasks = result("learned_verdict").set_index("task")
    shares = "; ".join(
        f"{task}: {row['share, DQN']:.1%} of the optimum against {row['share, greedy']:.1%}"
        for task, row in tasks.iterrows()
    )
    claim = "A double DQN does not even equal greedy advice"
    measured = f"DQN against greedy on {shares}. Ours is rewarded at every step."
    behind = tasks["share, DQN"] < tasks["share, greedy"]
    return _Finding("Experiments", claim, measured, behind.all(), behind.any())
