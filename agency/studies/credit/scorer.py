"""The stand-in: score = 300 + 550 x the product of (1 - penalty), rounded to 5 points.

Because penalties multiply, a clean file loses more points from a late payment than a poor one,
as FICO's figures show. Each penalty grows with a worse answer, so none can raise the score.
"""

import json
from collections.abc import Mapping
from functools import cache, reduce

import numpy as np
import pandas as pd

from agency._util.arrays import Positions, Scores
from agency.studies.credit.questions import FOLLOW_UPS, OPTIONS
from agency.studies.data.paper_files import ROOT

STEP = 5  # scores are rounded to this many points
PARAMETER_FILE = ROOT / "data" / "credit_parameters.json"
# The penalties that are fitted, each with the case in which it applies in full.
FITTED = {
    "utilization": "cards at their limit",
    "balance": "owing $20,000 or more",
    "short_history": "no history at all",
    "new_account": "an account under three months old",
    "late_30": "30 days late, just now",
    "late_90_extra": "extra, if 90 days late",
    "derogatory": "a bankruptcy or the like within the year",
}
# The published figures cannot pin these down: no simulation varies them on their own.
ASSUMED = {
    "history_years": (7.0, "years in which the penalty for no history falls by 63%"),
    "late_half_life": (2.0, "years in which a late payment's penalty halves"),
    "derogatory_half_life": (4.0, "the same for a bankruptcy or the like"),
    "inquiry": (0.01, "each application; FICO says that one costs under 5 points"),
    "past_due": (0.03, "each account past due, doubled for the largest sums"),
    "with_balance": (0.03, "nine or more accounts with a balance"),
    "no_mix": (0.04, "never had a loan, or never a card; half for a single card"),
}

# A typical value inside each option.
_CARD_YEARS = np.array([0.25, 1.25, 3, 4.5, 6.5, 9, 12.5, 17.5, 25])
_LOAN_YEARS = np.array([0, 0.25, 1.25, 3.5, 7.5, 12.5, 17.5, 25])
_MISSED_YEARS = np.array([np.inf, 0, 0.4, 0.75, 1.5, 2.5, 3.5, 5.5])
_DEROGATORY_YEARS = np.array([0, 2, 6])
_INQUIRIES = np.array([0, 1, 2, 4, 7])
_UTILIZATION = np.array([0, 0.15, 0.25, 0.35, 0.45, 0.6, 0.8, 0.95, 1])


@cache
def fitted_parameters() -> dict[str, float]:
    return json.loads(PARAMETER_FILE.read_text(encoding="utf-8"))


def score(answers: pd.DataFrame, parameters: Mapping[str, float] | None = None) -> Scores:
    """Score answers to the credit questionnaire with the stand-in model.

    Parameters
    ----------
    answers : DataFrame
        A column for each question in `OPTIONS`, which holds the position of the chosen option.
    parameters : mapping, optional
        Values for all of `FITTED`, and for any of `ASSUMED`. By default, the stored fit.

    Returns
    -------
    ndarray
        A score from 300 to 850 for each row, in steps of 5.

    Raises
    ------
    ValueError
        If a column is missing, or a value is not the position of an option.

    Examples
    --------
    >>> from agency.studies import credit
    >>> bool(score(credit.people(1))[0] % 5 == 0)
    True
    """
    return STEP * np.round(unrounded(answers, parameters or fitted_parameters()) / STEP)


def unrounded(answers: pd.DataFrame, parameters: Mapping[str, float]) -> Scores:
    """The score before it is rounded, which is smooth enough to fit by least squares."""
    weights = {name: value for name, (value, _) in ASSUMED.items()} | dict(parameters)
    given = _positions(answers)
    card_years = _CARD_YEARS[given["first_card"]] * (given["cards"] > 0)
    years = np.maximum(card_years, _LOAN_YEARS[given["first_loan"]])
    lack_of_mix = (given["first_loan"] == 0) + np.maximum(2 - given["cards"], 0) / 2
    lateness = weights["late_30"] + weights["late_90_extra"] * given["worst_missed"] / 2
    # For each option, the fraction of a penalty that has not yet faded.
    late_remaining = 0.5 ** (_MISSED_YEARS / weights["late_half_life"])
    derogatory_remaining = 0.5 ** (_DEROGATORY_YEARS / weights["derogatory_half_life"])
    penalties = [
        weights["utilization"] * _UTILIZATION[given["utilization"]],
        weights["balance"] * given["balance"] / 6,
        weights["with_balance"] * given["with_balance"] / 3,
        weights["short_history"] * np.exp(-years / weights["history_years"]),
        weights["no_mix"] * lack_of_mix,
        weights["inquiry"] * _INQUIRIES[given["applications"]],
        weights["new_account"] * (2 - given["last_opened"]) / 2,
        lateness * late_remaining[given["last_missed"]],
        weights["past_due"] * given["past_due"] * (1 + given["past_due_balance"] / 3),
        weights["derogatory"] * given["derogatory"] * derogatory_remaining[given["derogatory_age"]],
    ]
    return 300 + 550 * reduce(np.multiply, (1 - penalty for penalty in penalties))


def _positions(answers: pd.DataFrame) -> dict[str, Positions]:
    """Check the answers, and return them as integers. A follow-up that does not apply is 0."""
    missing = [name for name in OPTIONS if name not in answers]
    if missing:
        raise ValueError(f"The answers lack the columns {missing}.")
    positions: dict[str, Positions] = {}
    for name, options in OPTIONS.items():
        values = np.asarray(answers[name])
        if values.dtype.kind != "i":
            values = pd.to_numeric(values, errors="coerce").astype(float)
        if name in FOLLOW_UPS:
            values = np.where(positions[FOLLOW_UPS[name]] > 0, values, 0)
        valid = (values >= 0) & (values < len(options)) & (values == np.floor(values))
        if not valid.all():
            raise ValueError(
                f"{name} must be an option's position, 0 to {len(options) - 1}, "
                f"not {answers[name][~valid].tolist()[0]!r}."
            )
        positions[name] = values.astype(int)
    return positions
