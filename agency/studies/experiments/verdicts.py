"""Each claim that the poster makes, tested in every setting and fit that the notebooks save."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import pandas as pd

from agency.studies.data.results import result
from agency.studies.experiments import replicates

WORDS = ["reproduced", "unsettled", "not reproduced"]
MIXED = "mixed"  # of a claim whose settings have different verdicts
_SLIGHT = 0.01  # a smaller share of a gain is within the search's own error
_NEAR_OPTIMAL = 0.98
_SETTLED = 0.8  # the share of fits that must agree for a verdict either way
_FEW_STEPS = 2

_LOCAL = "“Local linear approximations fail and provide suboptimal advice in real-world models”"
_WINS, _CLOSE = "Planning beats local advice", "MCTS comes close to the best plan"
_SHORT = {"LIME": "Advice from LIME falls clearly short"}
_SHORT["gradient"] = "Advice from gradients falls clearly short"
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
    measured: str
    holds: pd.Series  # True or False for each fit
    challenges: dict[str, pd.Series]  # the same, after each change of assumption
    with_curves: str  # what our own kind of advice changes; it has no part in the verdict


def table(margin: float) -> pd.DataFrame:
    """A verdict for each setting of each claim. A loss of `margin` of a gain counts as clear."""
    rows = pd.DataFrame(
        {"claim": claim, "setting": setting, "verdict": word(holds), **_counts(holds)}
        | {"what we measure": measured, "with curves": with_curves}
        | {"where": where, "quote": _QUOTES[claim]}
        | dict(zip(["figure", "notebook", "table", "data"], _SOURCES[source], strict=True))
        for (claim, setting, where, source), measured, holds, _, with_curves in _findings(margin)
    )
    verdicts = rows.groupby("claim")["verdict"]
    shared = rows["verdict"].where(verdicts.transform("nunique") == 1, MIXED)
    return rows.assign(**{"verdict on the claim": shared}).set_index(["claim", "setting"])


def challenges(margin: float) -> pd.DataFrame:
    """What each verdict becomes when one assumption is changed."""
    return pd.DataFrame(
        {"claim": found.of.claim, "setting": found.of.setting, "change": change}
        | {"verdict before": word(found.holds), "verdict after": word(holds), **_counts(holds)}
        for found in _findings(margin)
        for change, holds in found.challenges.items()
    ).set_index(["claim", "setting", "change"])


def word(holds: pd.Series) -> str:
    """The verdict on a claim, from whether it holds in each fit."""
    yes, unsettled, no = WORDS
    return yes if holds.mean() >= _SETTLED else no if (~holds).mean() >= _SETTLED else unsettled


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
    others = {
        f"people have at most {_FEW_STEPS} steps": rows[rows["budget"] <= _FEW_STEPS],
        "people have the largest budget": rows[rows["budget"] == rows["budget"].max()],
    } | others
    leads = replicates.leads(rows, ["fit"], maximize)
    changed = {f"the lead must be at least {margin:.0%}": leads >= margin} | {
        change: replicates.leads(own, ["fit"], maximize) >= _SLIGHT
        for change, own in others.items()
    }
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
    fits, varied = result("recidivism_fits"), result("recidivism_variations")
    for side, model in {"centre": "with race and sex", "right": "without race and sex"}.items():
        rows = fits[fits["model"] == model]
        others = {
            "greedy advice need not stop": pd.concat([rows, varied[varied["model"] == model]])
        }
        claim = _Setting(_WINS, f"COMPAS, {model}", f"Figure 3, {side}", "COMPAS")
        yield _planning_wins(claim, rows, margin, others, False)


def _households(margin: float) -> Iterator[_Finding]:
    fits = result("household_fits")
    for figure, scenario in {6: "no debt", 7: "sudden debt"}.items():
        rows = fits[fits["scenario"] == scenario]
        others = {f"every household {past}": own for past, own in rows.groupby("past")}
        claim = _Setting(_WINS, f"households with {scenario}", f"Figure {figure}", "households")
        yield _planning_wins(claim, rows, margin, others)


def _search() -> _Finding:
    """At the largest budget, where the search can score only a small part of the rows."""
    rows = pd.concat([result("recidivism_fits"), result("recidivism_variations")])
    shares = rows[rows["budget"] == rows["budget"].max()].pivot_table(
        "share", ["model", "fit"], "policy"
    )
    changed = {
        "MCTS may ask for only a tenth as many scores": shares[
            "MCTS, a tenth of the queries"
        ].dropna(),
        "the data and models are those of notebook 9": _map()["MCTS"],
    }
    return _Finding(
        _Setting(_CLOSE, "COMPAS, at the largest budget", "Overview", "COMPAS"),
        f"Its median share is {_span(shares['MCTS'])}. Close means at least {_NEAR_OPTIMAL:.0%}.",
        shares["MCTS"] >= _NEAR_OPTIMAL,
        {change: own >= _NEAR_OPTIMAL for change, own in changed.items()},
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
        shares, clear = _map().loc[kinds[kind]], 1 - margin
        best = shares.filter(like=advice).max(axis=1)  # of its forms, in each fit
        changed = {f"losing {_SLIGHT:.0%} counts as clearly short": best <= 1 - _SLIGHT}
        if advice == "LIME":
            changed["LIME draws only wide samples"] = shares["LIME"] <= clear
            changed["LIME draws only nearer samples"] = shares["LIME, nearer"] <= clear
        else:  # nearer LIME is not run at other budgets
            own = by_budget.loc[kinds[kind], advice]
            for steps in own.index.unique("budget")[[0, -1]]:
                changed[f"people have {steps} steps"] = own.xs(steps, level="budget") <= clear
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
        own = networks[networks["reward"] == reward]
        deficit = own["share, greedy"] - own["share"]
        changed = {f"it must be behind by {margin:.0%} of the optimum": deficit >= margin}
        changed |= {
            f"only the {task} task counts": gap > 0 for task, gap in deficit.groupby(own["task"])
        }
        measured = (
            f"Its median share is {_span(own['share'])}. Greedy's is {_span(own['share, greedy'])}."
        )
        claim = _Setting(_LEARNED, f"rewarded with {name}", "Experiments", "learned")
        beaten = replicates.count(own["share, curves"] > own["share"])
        with_curves = f"Curves, which need no training, beat the network in {beaten}."
        yield _Finding(claim, measured, deficit > 0, changed, with_curves)
