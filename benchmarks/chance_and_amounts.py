"""The default policy beside brute force, with two amounts, two ordinary actions and a risky try."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from measure import save
from sklearn.ensemble import HistGradientBoostingRegressor

import agency as ag

SEEDS, PEOPLE, BUDGET = range(5), 12, 6
UP_TO, PRICE, TRIES = 150, 0.04, 2  # of each amount, and of each ordinary action
COLUMNS = ["paid", "saved", "course", "card", "backer"]
PRICES = np.array([PRICE, PRICE, 1, 0.5])  # the try costs 1
REACH_QUANTILE = 0.75  # of the model's scores, as the threshold


def world(seed: int) -> tuple[Any, pd.DataFrame, float]:
    """Boosted trees, fitted to a score whose parts interact, and people whom they score low."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, [300, 300, 5, 5, 2], (5000, 5)), columns=COLUMNS)
    scaled = (table / table.max()).to_numpy()
    waves = np.sin(scaled @ rng.normal(0, 4, (5, 4)) + rng.uniform(0, 6, 4)).sum(axis=1)
    merit = scaled @ [2, 2, 1, 1, 1] + 2 * scaled[:, :2].min(axis=1) + 0.3 * waves
    model = HistGradientBoostingRegressor(max_iter=50, random_state=seed).fit(table, merit)
    low = table.query("paid < 150 and saved < 150 and course < 3 and card < 3 and backer == 0")
    return model, low.head(PEOPLE), float(np.quantile(model.predict(table), REACH_QUANTILE))


def brute_force(person: pd.Series, model: Any, chance: float, reach: float) -> pd.Series:
    """Nothing is lost by trying first, so the best policy does that, or does not try at all."""
    counts = np.array(list(product(*[range(UP_TO + 1)] * 2, *[range(TRIES + 1)] * 2)))

    def best(backer: int, budget: float) -> np.ndarray:
        paid_for = counts[counts @ PRICES <= budget + 1e-9]
        rows = person.to_numpy() + np.column_stack([paid_for, np.full(len(paid_for), backer)])
        top = model.predict(pd.DataFrame(rows, columns=COLUMNS)).max()
        return np.array([top, top > reach])

    trying = chance * best(1, BUDGET - 1) + (1 - chance) * best(0, BUDGET - 1)
    return pd.Series(np.maximum(best(0, BUDGET), trying), ["score", "odds"])


def measured(seed: int, chance: float) -> pd.DataFrame:
    model, people, reach = world(seed)
    actions = [
        *(ag.Action(name, add={name: 1}, cost=PRICE, up_to=UP_TO) for name in COLUMNS[:2]),
        *(
            ag.Action(n, add={n: 1}, cost=PRICES[i], tries=TRIES)
            for i, n in [(2, "course"), (3, "card")]
        ),
        ag.Action("backer", set={"backer": 1}, chance=chance, tries=1),
    ]
    mdp = ag.from_table(people, model, actions=actions)
    gains = ag.advise(mdp, people, BUDGET)
    ways = ag.advise(mdp, people, BUDGET, reach=reach)
    truth = people.apply(brute_force, axis=1, args=(model, chance, reach))
    best, odds = truth["score"], truth["odds"]
    return pd.DataFrame(
        {
            "gain": gains["after"] - gains["before"],
            "best gain": best - gains["before"],
            "have a way": odds > 0,
            "found": ways["reached"],
            "at the best odds": (odds > 0) & np.isclose(ways["probability"], odds),
            "proven": gains["proven"],
            "rows a person": gains["queries"] / PEOPLE / len(SEEDS),
        }
    )


if __name__ == "__main__":
    rows = []
    for chance in (1, 0.4):
        total = pd.concat(measured(seed, chance) for seed in SEEDS).sum()
        share = total.pop("gain") / total.pop("best gain")
        rows.append({"chance": chance, "people": PEOPLE * len(SEEDS), "share": share, **total})
    save("chance_and_amounts", rows)
