"""The estimator's questions. An answer is the position of its option, from 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agency._util.arrays import Mask

OPTIONS = {
    "cards": ["never had one", "1", "2-4", "5+"],
    "first_card": ["<6m", "6m-2y", "2-4y", "4-5y", "5-8y", "8-10y", "10-15y", "15-20y", ">20y"],
    "first_loan": ["never had one", "<6m", "6m-2y", "2-5y", "5-10y", "10-15y", "15-20y", ">20y"],
    "applications": ["0", "1", "2", "3-5", "6+"],
    "last_opened": ["<3m", "3-6m", ">6m"],
    "with_balance": ["0-4", "5-6", "7-8", "9+"],
    "balance": [
        "none",
        "<500",
        "500-999",
        "1,000-4,999",
        "5,000-9,999",
        "10,000-19,999",
        "20,000+",
    ],
    "last_missed": ["never", "<3m", "3-6m", "6m-1y", "1-2y", "2-3y", "3-4y", ">4y"],
    "worst_missed": ["30", "60", "90", ">90"],
    "past_due": ["0", "1", "2+"],
    "past_due_balance": ["<250", "250-499", "500-4,999", "5,000+"],
    "utilization": ["0-9", "10-19", "20-29", "30-39", "40-49", "50-69", "70-89", "90-99", "100+"],
    "derogatory": ["no", "yes"],
    "derogatory_age": ["<1y", "1-3y", ">3y"],
}
# A follow-up applies only if the question that leads to it has an answer other than the first.
FOLLOW_UPS = {
    "first_card": "cards",
    "worst_missed": "last_missed",
    "past_due_balance": "past_due",
    "derogatory_age": "derogatory",
}
# Where each option after the first begins, in months, dollars, per cent or a count.
_EDGES = {
    "cards": [1, 2, 5],
    "first_card": [6, 24, 48, 60, 96, 120, 180, 240],
    "first_loan": [0, 6, 24, 60, 120, 180, 240],
    "applications": [1, 2, 3, 6],
    "last_opened": [3, 7],
    "with_balance": [5, 7, 9],
    "balance": [1, 500, 1000, 5000, 10_000, 20_000],
    "last_missed": [0, 3, 6, 12, 24, 36, 48],
    "worst_missed": [60, 90, 91],
    "past_due": [1, 2],
    "past_due_balance": [250, 500, 5000],
    "utilization": [10, 20, 30, 40, 50, 70, 90, 100],
    "derogatory": [1],
    "derogatory_age": [12, 37],
}
NEVER = -1  # as a number of months
BOUNDS = {name: (0, len(options) - 1) for name, options in OPTIONS.items() if name != "last_missed"}
# "Never" is listed first but lies beyond ">4y". Explainers and actions get the real order.
LAST_MISSED = pd.CategoricalDtype([1, 2, 3, 4, 5, 6, 7, 0], ordered=True)

Answers = Mapping[str, NDArray[Any]]


def as_table(answers: Answers) -> pd.DataFrame:
    """Whole-number columns in the questions' order, with follow-ups that do not apply at 0."""
    table: dict[str, Any] = {name: answers[name].astype(int) for name in OPTIONS}
    for follow_up, lead in FOLLOW_UPS.items():
        table[follow_up] *= table[lead] > 0
    # The first option, "never", becomes the last category.
    codes = (table["last_missed"] - 1) % len(OPTIONS["last_missed"])
    table["last_missed"] = pd.Categorical.from_codes(codes, dtype=LAST_MISSED)
    return pd.DataFrame(table, copy=False)


def answer(facts: Mapping[str, Any]) -> pd.DataFrame:
    """The options that a file's months, dollars and counts fall in."""
    return as_table(
        {name: np.searchsorted(edges, facts[name], side="right") for name, edges in _EDGES.items()}
    )


def consistent(answers: Answers | pd.DataFrame) -> Mask:
    """Check which sets of answers could come from a real credit file that has a score.

    Parameters
    ----------
    answers : DataFrame or mapping of arrays
        A column for each question in `OPTIONS`, which holds the position of the chosen option.

    Returns
    -------
    ndarray of bool
        True for each row whose answers do not contradict each other.
    """
    given = {name: np.asarray(answers[name]) for name in OPTIONS}
    has_card = given["cards"] > 0
    owes = given["balance"] > 0
    nothing_past_due = given["past_due"] == 0
    first_account_is_new = (has_card & (given["first_card"] == 0)) | (given["first_loan"] == 1)
    opened_lately = given["last_opened"] < 2
    missed_lately = given["last_missed"] == 1

    has_six_months_of_history = (has_card & (given["first_card"] >= 1)) | (given["first_loan"] >= 2)
    utilization_fits = (given["utilization"] == 0) | (has_card & owes)
    balances_fit = (given["with_balance"] == 0) | owes
    opening_fits = ~first_account_is_new | opened_lately
    applications_fit = (given["last_opened"] == 2) | (given["applications"] > 0)
    past_due_fits = nothing_past_due | (missed_lately & owes)
    # $500 past due (option 2) needs a balance of $500 (option 2), and $5,000 (3) needs $5,000 (4).
    balance_covers_arrears = given["balance"] >= 2 * given["past_due_balance"] - 2
    arrears_fit = nothing_past_due | (given["past_due_balance"] < 2) | balance_covers_arrears
    return (
        has_six_months_of_history
        & utilization_fits
        & balances_fit
        & opening_fits
        & applications_fit
        & past_due_fits
        & arrears_fit
    )
