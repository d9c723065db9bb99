"""Action models, which give the probability that a cardholder is late in the coming month."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from agency.studies.cards.records import MONTHS, is_late

Odds = Callable[[Mapping[str, np.ndarray] | pd.DataFrame], np.ndarray]
"""Takes the columns of `transitions` other than `next`. Returns the probability of being late."""

_BAND_TOPS = [0, 0.03, 0.1, 0.5, 0.99]  # shares of the bill; one more band has all of it
_NOTHING_OWED = len(_BAND_TOPS) + 1
# How many values each column of `transitions` can take.
_LEVELS = {"late": 2, "was late": 2, "band": _NOTHING_OWED + 1, "coming band": _NOTHING_OWED + 1}


def band(paid: np.ndarray, owed: np.ndarray) -> np.ndarray:
    """The share of a bill that was paid, as a number from 0 (none) to 5 (all). 6 is no bill."""
    fraction_paid = paid / np.maximum(owed, 1)
    return np.where(owed > 0, np.searchsorted(_BAND_TOPS, fraction_paid), _NOTHING_OWED)


def transitions(people: pd.DataFrame) -> pd.DataFrame:
    """Four rows a person, one for each coming `month` that has two recorded months before it.

    `late` and `band` describe the month that has just ended, and `was late` the one before.
    `coming band` is the payment in the coming month, and `next` says whether they were late in it.
    """
    tables = []
    for before, now, coming in zip(MONTHS, MONTHS[1:], MONTHS[2:], strict=False):
        columns = {
            "month": coming,
            "was late": is_late(people, before),
            "late": is_late(people, now),
            "band": band(people[f"paid {now}"], people[f"bill {before}"]),
            "coming band": band(people[f"paid {coming}"], people[f"bill {now}"]),
            "next": is_late(people, coming),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def learn(months: pd.DataFrame, by: Sequence[str] = ("late", "was late", "band")) -> Odds:
    """Estimate the probability of being late, as a table with a cell for each value of `by`.

    Each cell's frequency is smoothed with one pseudo-observation, at the estimate that ignores the
    last column. So a cell with few months or none falls back on a coarser one.
    """

    def cell(rows: Mapping[str, np.ndarray] | pd.DataFrame, depth: int) -> np.ndarray:
        levels = [np.asarray(rows[name], int) for name in by[:depth]]
        return np.ravel_multi_index(levels, [_LEVELS[name] for name in by[:depth]])

    odds = np.array([(months["next"].sum() + 0.5) / (len(months) + 1)])
    for depth, name in enumerate(by, 1):
        coarser = odds.repeat(_LEVELS[name])
        cells = cell(months, depth)
        late_months = np.bincount(cells, months["next"], len(coarser))
        all_months = np.bincount(cells, minlength=len(coarser))
        odds = (late_months + coarser) / (all_months + 1)

    def look_up(rows: Mapping[str, np.ndarray] | pd.DataFrame) -> np.ndarray:
        if not by:
            return odds.repeat(len(rows["late"]))
        return odds[cell(rows, len(by))]

    return look_up


def at_once(rows: Mapping[str, np.ndarray] | pd.DataFrame) -> np.ndarray:
    """Any payment clears the arrears in its own month, and nothing else changes a status."""
    is_late_now = np.asarray(rows["late"], bool)
    pays_nothing = np.asarray(rows["coming band"] == 0)
    return (is_late_now & pays_nothing).astype(float)


def blend(first: Odds, second: Odds, weight: float) -> Odds:
    """Odds that lie this share of the way from the first to the second."""
    return lambda rows: (1 - weight) * first(rows) + weight * second(rows)


def action_models(people: pd.DataFrame) -> dict[str, Odds]:
    """The odds that these people's records give, and six other beliefs about them."""
    months = transitions(people)
    return {
        "learned": learn(months),
        "payments do nothing": learn(months, ["late", "was late"]),
        "same month": learn(months, ["late", "was late", "coming band"]),
        "both months": learn(months, ["late", "was late", "band", "coming band"]),
        "without September": learn(months[months["month"] != MONTHS[-1]]),
        "constant": learn(months, []),
        "works at once": at_once,
    }


def log_loss(odds: Odds, months: pd.DataFrame) -> float:
    """The mean of -log(the chance given to what happened). Infinite if that chance is ever 0."""
    late = odds(months)
    with np.errstate(divide="ignore"):
        return float(-np.log(np.where(months["next"], late, 1 - late)).mean())
