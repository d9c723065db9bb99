"""Test each of the poster's claims on the tables that the notebooks have saved.

A claim is tested in several *settings*, such as data sets, and in every replicate ("fit") of each.
Its verdict in a setting depends on how many replicates agree. A *challenge* repeats the test with
one assumption changed.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import pandas as pd

from agency.studies.data.results import result
from agency.studies.experiments import replicates

WORDS = ["reproduced", "unsettled", "not reproduced"]
MIXED = "mixed"  # of a claim whose settings have different verdicts
_SLIGHT = 0.01  # a smaller share of a gain is within the search's own error
_NEAR_OPTIMAL = 0.98  # the fraction of the optimal improvement that counts as close
_SETTLED = 0.8  # the fraction of replicates that must agree for a verdict either way
_FEW_STEPS = 2  # the budget in the challenge that gives people few steps

_LOCAL = "“Local linear approximations fail and provide suboptimal advice in real-world models”"
_WINS = "Planning beats local advice"
_CLOSE = "MCTS comes close to the best plan"
_SHORT = {
    "LIME": "Advice from LIME falls clearly short",
    "gradient": "Advice from gradients falls clearly short",
}
_LEARNED = "A network that learns to give advice does worse than greedy steps"
_QUOTES = {
    _WINS: "“this method outperforms local approximations' advice in practical settings”",
    _CLOSE: "“a method for identifying approximately optimal algorithmic incentives”",
    _LEARNED: "“the network generally failed … (not even equaling the greedy policy)”",
} | dict.fromkeys(_SHORT.values(), _LOCAL)
# A setting's figure, its notebook, the table of its fits, and whether its data are real.
_SOURCES = {
    "credit": ("fig3_simple_credit", "07_simple_credit", "simple_credit_fits", "made up"),
    "COMPAS": ("fig3_recidivism", "04_recidivism", "recidivism_fits", "real"),
    "households": ("household_leads", "08_household", "household_fits", "made up"),
    "map": ("advice_map", "09_local_advice", "advice_map", "real"),
    "learned": ("learned_advice", "10_learned_advice", "learned_fits", "half real"),
}


class _Setting(NamedTuple):
    claim: str
    setting: str
    where: str  # in the poster
    source: str


class _Finding(NamedTuple):
    of: _Setting
    measured: str  # a sentence that gives the measurement
    holds: pd.Series  # True or False for each fit
    challenges: dict[str, pd.Series]  # the same, after each change of assumption
    with_curves: str  # what our own kind of advice changes; it has no part in the verdict


def table(margin: float) -> pd.DataFrame:
    """A verdict for each setting of each claim. A loss of `margin` of a gain counts as clear."""
    records = []
    for finding in _findings(margin):
        figure, notebook, saved_table, data = _SOURCES[finding.of.source]
        records.append(
            {
                "claim": finding.of.claim,
                "setting": finding.of.setting,
                "verdict": word(finding.holds),
                **_counts(finding.holds),
                "what we measure": finding.measured,
                "with curves": finding.with_curves,
                "where": finding.of.where,
                "quote": _QUOTES[finding.of.claim],
                "figure": figure,
                "notebook": notebook,
                "table": saved_table,
                "data": data,
            }
        )
    rows = pd.DataFrame(records)
    is_unanimous = rows.groupby("claim")["verdict"].transform("nunique") == 1
    rows["verdict on the claim"] = rows["verdict"].where(is_unanimous, MIXED)
    return rows.set_index(["claim", "setting"])


def challenges(margin: float) -> pd.DataFrame:
    """What each verdict becomes when one assumption is changed."""
    records = []
    for finding in _findings(margin):
        for change, holds in finding.challenges.items():
            records.append(
                {
                    "claim": finding.of.claim,
                    "setting": finding.of.setting,
                    "change": change,
                    "verdict before": word(finding.holds),
                    "verdict after": word(holds),
                    **_counts(holds),
                }
            )
    return pd.DataFrame(records).set_index(["claim", "setting", "change"])


def word(holds: pd.Series) -> str:
    """The verdict on a claim, from whether it holds in each fit."""
    reproduced, unsettled, not_reproduced = WORDS
    if holds.mean() >= _SETTLED:
        return reproduced
    if (~holds).mean() >= _SETTLED:
        return not_reproduced
    return unsettled


def _counts(holds: pd.Series) -> dict[str, int]:
    return {"holds in": holds.sum(), "fits": len(holds)}


def _findings(margin: float) -> list[_Finding]:
    return [
        *_figure_3(margin),
        *_households(margin),
        _search(),
        *_explainers(margin),
        *_learning(margin),
    ]


def _span(shares: pd.Series) -> str:
    return f"{shares.median():.1%}, with fits from {shares.min():.1%} to {shares.max():.1%}"


def _planning_wins(
    claim: _Setting,
    rows: pd.DataFrame,
    margin: float,
    others: dict[str, pd.DataFrame],
    maximize: bool = True,
) -> _Finding:
    """Test whether MCTS leads the local policies. `others` has the rows of further challenges."""
    others = {
        f"people have at most {_FEW_STEPS} steps": rows[rows["budget"] <= _FEW_STEPS],
        "people have the largest budget": rows[rows["budget"] == rows["budget"].max()],
    } | others
    leads = replicates.leads(rows, ["fit"], maximize)
    changed = {f"the lead must be at least {margin:.0%}": leads >= margin}
    for change, changed_rows in others.items():
        changed[change] = replicates.leads(changed_rows, ["fit"], maximize) >= _SLIGHT
    measured = f"The median lead is {_span(leads)}."
    narrower = replicates.leads(rows, ["fit"], maximize, [*replicates.LOCAL, "curves"])
    with_curves = (
        f"If curves count as a rival too, the median lead is {narrower.median():z.1%}, and the "
        f"claim holds in {replicates.count(narrower >= _SLIGHT)}."
    )
    return _Finding(claim, measured, leads >= _SLIGHT, changed, with_curves)


def _figure_3(margin: float) -> Iterator[_Finding]:
    claim = _Setting(_WINS, "a credit questionnaire", "Figure 3, left", "credit")
    yield _planning_wins(claim, result("simple_credit_fits"), margin, {})
    fits = result("recidivism_fits")
    varied = result("recidivism_variations")
    for side, model in {"centre": "with race and sex", "right": "without race and sex"}.items():
        rows = fits[fits["model"] == model]
        others = {
            "greedy advice need not stop": pd.concat([rows, varied[varied["model"] == model]])
        }
        claim = _Setting(_WINS, f"COMPAS, {model}", f"Figure 3, {side}", "COMPAS")
        yield _planning_wins(claim, rows, margin, others, maximize=False)


def _households(margin: float) -> Iterator[_Finding]:
    fits = result("household_fits")
    for figure, scenario in {6: "no debt", 7: "sudden debt"}.items():
        rows = fits[fits["scenario"] == scenario]
        others = {f"every household {past}": group for past, group in rows.groupby("past")}
        claim = _Setting(_WINS, f"households with {scenario}", f"Figure {figure}", "households")
        yield _planning_wins(claim, rows, margin, others)


def _search() -> _Finding:
    """Test MCTS at the largest budget, where it can query only a small part of the states."""
    rows = pd.concat([result("recidivism_fits"), result("recidivism_variations")])
    at_largest = rows[rows["budget"] == rows["budget"].max()]
    shares = at_largest.pivot_table("share", ["model", "fit"], "policy")
    with_fewer_queries = shares["MCTS, a tenth of the queries"].dropna()
    changed = {
        "MCTS may ask for only a tenth as many scores": with_fewer_queries,
        "the data and models are those of notebook 9": _map()["MCTS"],
    }
    return _Finding(
        _Setting(_CLOSE, "COMPAS, at the largest budget", "Overview", "COMPAS"),
        f"Its median share is {_span(shares['MCTS'])}. Close means at least {_NEAR_OPTIMAL:.0%}.",
        shares["MCTS"] >= _NEAR_OPTIMAL,
        {change: share >= _NEAR_OPTIMAL for change, share in changed.items()},
        f"Curves get a median of {shares['curves'].median():.1%}, and are close in "
        f"{replicates.count(shares['curves'] >= _NEAR_OPTIMAL)}.",
    )


def _map() -> pd.DataFrame:
    return result("advice_map").pivot_table("share", ["model", "data", "fit"], "advice")


def _explainers(margin: float) -> Iterator[_Finding]:
    kinds = {
        "tree models": ["random forest", "boosted trees"],
        "a neural network": ["neural network"],
    }
    keys = ["model", "data", "fit", "budget"]
    by_budget = result("advice_by_budget").pivot_table("share", keys, "advice")
    for advice, kind in product(_SHORT, kinds):
        shares = _map().loc[kinds[kind]]
        clear = 1 - margin  # a share of at most this falls clearly short
        best = shares.filter(like=advice).max(axis=1)  # of its forms, in each fit
        changed = {f"losing {_SLIGHT:.0%} counts as clearly short": best <= 1 - _SLIGHT}
        if advice == "LIME":
            changed["LIME draws only wide samples"] = shares["LIME"] <= clear
            changed["LIME draws only nearer samples"] = shares["LIME, nearer"] <= clear
        else:  # nearer LIME is not run at other budgets
            budget_shares = by_budget.loc[kinds[kind], advice]
            for steps in budget_shares.index.unique("budget")[[0, -1]]:
                at_budget = budget_shares.xs(steps, level="budget")
                changed[f"people have {steps} steps"] = at_budget <= clear
        yield _Finding(
            _Setting(_SHORT[advice], kind, "Conclusions", "map"),
            f"Its median share is {_span(best)}. Clearly short means at most {clear:.0%}.",
            best <= clear,
            changed,
            f"Curves get a median of {shares['curves'].median():.1%}, and fall clearly short in "
            f"{replicates.count(shares['curves'] <= clear)}.",
        )


def _learning(margin: float) -> Iterator[_Finding]:
    networks = result("learned_fits")
    for reward, name in {"final": "the final score", "step": "each step’s gain"}.items():
        runs = networks[networks["reward"] == reward]
        deficit = runs["share, greedy"] - runs["share"]
        changed = {f"it must be behind by {margin:.0%} of the optimum": deficit >= margin}
        changed |= {
            f"only the {task} task counts": gap > 0 for task, gap in deficit.groupby(runs["task"])
        }
        measured = (
            f"Its median share is {_span(runs['share'])}. "
            f"Greedy's is {_span(runs['share, greedy'])}."
        )
        claim = _Setting(_LEARNED, f"rewarded with {name}", "Experiments", "learned")
        beaten = replicates.count(runs["share, curves"] > runs["share"])
        with_curves = f"Curves, which need no training, beat the network in {beaten}."
        yield _Finding(claim, measured, deficit > 0, changed, with_curves)
