"""Yeh's Taiwanese cardholders (UCI, doi:10.24432/C55S3H), and a model of who defaults."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from agency.studies.data import sources

MONTHS = ["April", "May", "June", "July", "August", "September"]  # of 2005
_LATE = 2  # months overdue; the file uses the code 1 almost only in September
_FEWEST_FOLDS = 5  # so that a model trains on at least four fifths of the people
_RISKY = 0.2  # the share of people who are advised; about as many do default


def load() -> pd.DataFrame:
    """30,000 people: `limit`, `sex`, `age`, October's `default`, and three columns a month.

    Those are the `status`, the `bill`, and what was `paid` towards the bill of the month before.
    Amounts are in New Taiwan dollars.
    """
    raw = pd.read_csv(sources.fetch(sources.CARDS)).rename(columns={"PAY_0": "PAY_1"})
    table = {
        "limit": raw["LIMIT_BAL"],
        "sex": pd.Categorical.from_codes(raw["SEX"], ["male", "female"]),
        "age": raw["AGE"],
        "default": raw["default-payment-next-month"] == 1,
    }
    for place, month in enumerate(MONTHS):
        number = len(MONTHS) - place  # the file counts backwards
        for name, prefix in {"status": "PAY_", "bill": "BILL_AMT", "paid": "PAY_AMT"}.items():
            table[f"{name} {month}"] = raw[f"{prefix}{number}"]
    return pd.DataFrame(table)


def is_late(people: pd.DataFrame, month: str) -> pd.Series:
    return people[f"status {month}"] >= _LATE


def window(people: pd.DataFrame, months: Sequence[str]) -> pd.DataFrame:
    """What the model sees of three months: `limit`, `late`, `bill` and `paid`. 1 is the last."""
    latest_first = dict(enumerate(reversed(months), 1))
    columns = {"limit": people["limit"]}
    columns |= {f"late {n}": is_late(people, month) for n, month in latest_first.items()}
    for name in ("bill", "paid"):
        columns |= {f"{name} {n}": people[f"{name} {month}"] for n, month in latest_first.items()}
    return pd.DataFrame(columns)


class DefaultModel(NamedTuple):
    """A model's `risk` of default, who it was fitted on, and who was held out.

    `risky` is the fifth of the held-out people with the highest risk in June, in random order.
    """

    risk: Callable[[pd.DataFrame], np.ndarray]
    train: pd.DataFrame
    test: pd.DataFrame
    risky: pd.DataFrame


def fit_models(count: int, seed: int) -> list[DefaultModel]:
    """Fit `count` boosted models to July to September. Each holds out a different fold."""
    people = load().sample(frac=1, random_state=seed)
    folds = np.arange(len(people)) % max(count, _FEWEST_FOLDS)
    return [_fit(people[folds != fold], people[folds == fold], seed) for fold in range(count)]


def _fit(train: pd.DataFrame, test: pd.DataFrame, seed: int) -> DefaultModel:
    from agency.studies.classifiers.boosting import BoostedTrees

    trees = BoostedTrees(random_state=seed)
    seen = window(train, MONTHS[-3:])
    trees.fit(seen.to_numpy(float), train["default"])

    def risk(rows: pd.DataFrame) -> np.ndarray:
        return trees.predict_proba(rows[seen.columns].to_numpy(float))[:, 1]

    in_june = risk(window(test, MONTHS[:3]))
    return DefaultModel(risk, train, test, test[in_june > np.quantile(in_june, 1 - _RISKY)])
