"""The default policy beside brute force, where each person has 65,751 combinations of amounts."""

import time
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from measure import save
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import agency as ag
from agency.advice.pipeline import result_tables
from agency.studies import adult

PEOPLE, REACH, FINER = 300, 0.5, 100
# Each column's unit, the most units, and the cost of one.
AMOUNTS = {"hours": (1, 30, 0.2), "capital gain": (50, 100, 0.1), "age": (1, 20, 0.5)}
UNITS, TOPS, PRICES = np.array(list(AMOUNTS.values())).T
BUDGET = TOPS @ PRICES  # pays for every combination
TRY = ag.Action("a degree", add={"education": 3}, chance=0.3, tries=1, cost=1)


def refused(monotone: bool, seed: int) -> tuple[Any, pd.DataFrame]:
    table = adult.load()
    label = table.pop(adult.LABEL)
    train, test = train_test_split(table.astype(dict.fromkeys(AMOUNTS, float)), random_state=seed)
    signs = dict.fromkeys(AMOUNTS, int(monotone))
    model = HistGradientBoostingClassifier(monotonic_cst=signs, random_state=seed)
    model.fit(train, label[train.index])
    return model, test[model.predict_proba(test)[:, 1] <= REACH].head(PEOPLE)


def brute_force(model: Any, people: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Each person's least cost, and the model's own time, with one batch for each person."""
    counts = np.array(list(product(*(range(int(top) + 1) for top in TOPS))))
    costs, seconds = [], 0.0
    for place in range(len(people)):
        rows = people.iloc[np.full(len(counts), place)].copy()
        rows[list(AMOUNTS)] += counts * UNITS
        started = time.process_time()
        past = model.predict_proba(rows)[:, 1] > REACH
        seconds += time.process_time() - started
        costs.append((counts @ PRICES)[past].min(initial=np.inf))
    return np.array(costs), seconds


def amounts(pieces: int, declared: bool) -> list[ag.Action]:
    return [
        ag.Action(
            name,
            add={name: unit / pieces},
            up_to=top * pieces,
            cost=cost / pieces,
            monotone=declared,
        )
        for name, (unit, top, cost) in AMOUNTS.items()
    ]


def advised(
    model: Any, people: pd.DataFrame, pieces: int, declared: bool
) -> tuple[pd.DataFrame, float]:
    mdp = ag.from_table(people, model, target=True, actions=amounts(pieces, declared))
    started = time.process_time()
    return ag.advise(mdp, people, BUDGET, reach=REACH), time.process_time() - started


def beside_a_try(model: Any, people: pd.DataFrame, least: np.ndarray) -> list[dict[str, Any]]:
    """Nothing is lost by trying first, so the best policy does that, or does not try at all."""
    won, _ = brute_force(model, people.assign(education=people["education"] + TRY.add["education"]))
    staying, winning = (
        np.array([cost < np.inf, np.nan_to_num(cost, posinf=0)]) for cost in (least, won)
    )
    trying = TRY.chance * winning + (1 - TRY.chance) * staying + [[0], [TRY.cost]]
    ties = np.isclose(trying[0], staying[0])
    best = np.where(np.where(ties, trying[1] < staying[1], trying[0] > staying[0]), trying, staying)
    mdp = ag.from_table(people, model, target=True, actions=[*amounts(1, declared=True), TRY])
    rows = []
    for budget in (BUDGET + TRY.cost, np.inf):
        [advice] = result_tables(mdp, people, [None], [budget], REACH, seed=0, n_jobs=1)
        is_equal = np.isclose(advice[["probability", "expected cost"]].T, best).all(axis=0)
        rows.append(
            {
                "budget": "none" if budget == np.inf else f"{budget:g}",
                "have a way": (best[0] > 0).sum(),
                "should try": (best != staying).any(axis=0).sum(),
                "proven": advice["proven"].sum(),
                "equal to brute force": is_equal.sum(),
                "rows a person": advice["queries"].mean(),
            }
        )
    return rows


def measured(model: Any, people: pd.DataFrame, least: np.ndarray, *setting: Any) -> dict[str, Any]:
    try:
        advice, seconds = advised(model, people, *setting)
    except ValueError as error:
        if "monotone=True is not true" not in str(error):
            raise
        return {"refused": "yes"}
    found = advice["reached"] & np.isfinite(least)
    return {
        "refused": "no",
        "found": found.sum(),
        "proven": advice["proven"].sum(),
        "equal": np.isclose(advice["cost"].where(advice["reached"], np.inf), least).sum(),
        "cost": advice["cost"][found].sum(),
        "least cost": least[found].sum(),
        "rows a person": advice["queries"].mean(),
        "seconds": seconds,
    }


def on_model(monotone: bool, seed: int = 0) -> list[dict[str, Any]]:
    model, people = refused(monotone, seed)
    least, batch_seconds = brute_force(model, people)
    if monotone:
        save("monotone_and_chance", beside_a_try(model, people, least))
    return [
        {
            "model": "monotone" if monotone else "free",
            "declared": "yes" if declared else "no",
            "pieces": pieces,
            "have a way": np.isfinite(least).sum(),
            **measured(model, people, least, pieces, declared),
            "brute force seconds": batch_seconds,
        }
        for declared, pieces in product((False, True), (1, FINER))
    ]


if __name__ == "__main__":
    save("amounts", [row for monotone in (True, False) for row in on_model(monotone)])
