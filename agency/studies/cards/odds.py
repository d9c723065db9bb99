"""Action models: the odds that someone is late in the coming month."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from agency.studies.cards.records import MONTHS, is_late

Odds = Callable[[Mapping[str, np.ndarray] | pd.DataFrame], np.ndarray]
"""The columns of `transitions`, without `next` -> the chance of being late in the coming month."""

_BAND_TOPS = [0, 0.03, 0.1, 0.5, 0.99]  # shares of the bill; one more band has all of it
_NOTHING_OWED = len(_BAND_TOPS) + 1
_LEVELS = {"late": 2, "was late": 2, "band": _NOTHING_OWED + 1, "coming band": _NOTHING_OWED + 1}


def band(paid: np.ndarray, owed: np.ndarray) -> np.ndarray:
    """The share of a bill that was paid, as a number from 0 (none) to 5 (all). 6 is no bill."""
    return np.where(
        owed > 0, np.searchsorted(_BAND_TOPS, paid / np.maximum(owed, 1)), _NOTHING_OWED
    )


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
    """The share who were late next, among the months that agree on the columns `by`.

    Each cell also counts one imagined month, at the odds that hold without the last column. So a
    cell with few months or none falls back on a coarser one.
    """

    def cell(rows: Mapping[str, np.ndarray] | pd.DataFrame, depth: int) -> np.ndarray:
        levels = [np.asarray(rows[name], int) for name in by[:depth]]
        return np.ravel_multi_index(levels, [_LEVELS[name] for name in by[:depth]])

    odds = np.array([(months["next"].sum() + 0.5) / (len(months) + 1)])
    for depth, name in enumerate(by, 1):
        coarser, cells = odds.repeat(_LEVELS[name]), cell(months, depth)
        late = np.bincount(cells, months["next"], len(coarser))
        odds = (late + coarser) / (np.bincount(cells, minlength=len(coarser)) + 1)
    return lambda rows: odds[cell(rows, len(by))] if by else odds.repeat(len(rows["late"]))


def at_once(rows: Mapping[str, np.ndarray] | pd.DataFrame) -> np.ndarray:
    """Any payment clears the arrears in its own month, and nothing else changes a status."""
    return 1.0 * (np.asarray(rows["late"], bool) & np.asarray(rows["coming band"] == 0))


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
