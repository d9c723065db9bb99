"""Three people, a score and two actions, which the manual's examples share."""

from typing import Any

import numpy as np
import pandas as pd

import agency as ag


def model(rows: pd.DataFrame) -> pd.Series:
    """Score people with a made-up linear credit score.

    Parameters
    ----------
    rows : DataFrame
        People, with the columns `debt` and `cards`.

    Returns
    -------
    Series
        700, less 1 point for each 50 of debt and 20 points for each card.
    """
    return 700 - rows["debt"] / 50 - 20 * rows["cards"]


people = pd.DataFrame({"debt": [3000, 500, 9000], "cards": [1, 2, 3], "sex": ["f", "m", "f"]})
actions = [ag.Action("repay 500", add={"debt": -500}), ag.Action("close a card", add={"cards": -1})]
bounds = {"debt": (0, None), "cards": (0, None)}
mdp = ag.from_table(people, model, actions=actions, bounds=bounds)


def classifier() -> tuple[pd.DataFrame, pd.Series, Any]:
    """Fit a scikit-learn classifier to a synthetic table.

    Returns
    -------
    table : DataFrame
        1,000 people, with the columns `savings` and `debt`.
    labels : Series
        True where savings exceed debt, after some noise.
    model : HistGradientBoostingClassifier
        Boosted trees that are fitted to the labels.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # the rest needs only pandas

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 20, (1000, 2)), columns=["savings", "debt"])
    labels = table["savings"] - table["debt"] > rng.normal(0, 5, len(table))
    return table, labels, HistGradientBoostingClassifier(max_iter=30).fit(table, labels)
