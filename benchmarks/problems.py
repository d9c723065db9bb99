"""Problems with known optima. Seed 0 is reported; the planner was tuned on other seeds."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import agency as ag
from agency.studies import compas, credit, german, household
from agency.studies.classifiers.forest import random_forest


class Case(NamedTuple):
    mdp: ag.MDP
    people: pd.DataFrame
    budget: float


def compas_forest(seed: int, people: int = 200) -> Case:
    """Behind scikit-learn's usual encoders, since our time is measured against the model's."""
    train, test = compas.split(seed)
    rows = train[compas.FEATURES]
    levels = {name: list(rows[name].cat.categories) for name in rows.select_dtypes("category")}
    one_hot = OneHotEncoder(categories=list(levels.values()), sparse_output=False)
    encode = make_column_transformer((one_hot, list(levels)), remainder=StandardScaler())
    model = make_pipeline(encode, random_forest(seed)).fit(rows, train[compas.LABEL])
    return Case(compas.mdp(model, train), compas.rated_risky(test, people, seed), 10)


def simple_credit(seed: int) -> Case:
    files = credit.people(1000, seed)
    return Case(credit.mdp(files), files.head(60), 6)


def german_model(seed: int) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """A 100-tree Pipeline, its training table, and the held-out applicants whom it refuses."""
    train, test = train_test_split(german.load(), test_size=0.4, random_state=seed)
    levels = make_column_selector(dtype_exclude="number")
    model = make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), levels),
            remainder="passthrough",
        ),
        RandomForestClassifier(100, random_state=seed),
    ).fit(train.drop(columns="outcome"), train["outcome"])
    test = test.drop(columns="outcome")
    return model, train, test[model.predict(test) == "bad"]


def german_credit(seed: int, budget: int = 12) -> Case:
    model, train, refused = german_model(seed)
    mdp = ag.from_table(train, model, target="good", actions=german.actions(), bounds=german.BOUNDS)
    return Case(mdp, refused, budget)


def refused_crowd(seed: int, people: int) -> Case:
    """Refused applicants, each with an amount of their own and about 100 reachable states."""
    model, train, refused = german_model(seed)
    actions = [
        ag.Action("borrow less", add={"amount": -100}, tries=4),
        ag.Action("repay sooner", add={"months": -2}, tries=2),
        ag.Action("save", add={"savings": 1}, cost=2, tries=1),
        ag.Action("stay in the job", add={"employed": 1}, cost=3, tries=1),
        ag.Action("find a guarantor", set={"backer": "guarantor"}, cost=2),
    ]
    mdp = ag.from_table(train, model, target="good", actions=actions, bounds=german.BOUNDS)
    crowd = refused.sample(2 * people, replace=True, random_state=seed, ignore_index=True)
    crowd["amount"] += np.random.default_rng(seed).integers(0, 2000, len(crowd))
    return Case(mdp, crowd[model.predict(crowd) == "bad"].drop_duplicates().head(people), math.inf)


def monthly_household(seed: int) -> Case:
    return Case(
        household.mdp(), pd.concat([household.scenarios(), household.sample(22, seed + 1)]), 6
    )


def _rugged_forest(rng: np.random.Generator) -> tuple[Any, pd.DataFrame]:
    """Fitted to a sum of random boxes, so it is flat for several steps and then jumps."""
    table = pd.DataFrame(rng.integers(0, 12, (3000, 8)), columns=list("abcdefgh"))
    target = np.zeros(len(table))
    for _ in range(20):
        corner, side = rng.integers(2, 10, 3), rng.choice([-1, 1], 3)
        inside = side * (table.to_numpy()[:, rng.choice(8, 3, replace=False)] - corner) > 0
        target += rng.normal() * inside.all(axis=1)
    return RandomForestRegressor(20, max_depth=8, random_state=0).fit(table, target), table


def _both_ways(table: pd.DataFrame) -> list[ag.Action]:
    return [ag.Action(f"{name} {step:+}", add={name: step}) for name in table for step in (1, -1)]


def rugged(seed: int) -> Case:
    model, table = _rugged_forest(np.random.default_rng(seed))
    mdp = ag.from_table(
        table, model, actions=_both_ways(table), bounds=dict.fromkeys(table, (0, 11))
    )
    return Case(mdp, table.head(60), 8)


def delayed(seed: int) -> Case:
    """Each column loses a little with every step up, until a prize several steps away."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 4, (60, 7)), columns=list("abcdefg"))
    loss, prize, distance = rng.uniform(0.1, 0.4, 7), rng.uniform(3, 8, 7), rng.integers(5, 9, 7)

    def model(rows: pd.DataFrame) -> Any:
        return (prize * (rows.to_numpy() >= distance) - loss * rows.to_numpy()).sum(axis=1)

    mdp = ag.from_table(
        table, model, actions=_both_ways(table), bounds=dict.fromkeys(table, (0, 10))
    )
    return Case(mdp, table, 10)


def chancy(seed: int) -> Case:
    """Every action fails more often than not, or nearly so."""
    rng = np.random.default_rng(100 + seed)
    model, table = _rugged_forest(rng)
    actions = [
        ag.Action(f"{name} {step:+}", add={name: step}, chance=round(rng.uniform(0.2, 0.6), 2))
        for name in table
        for step in (2, -2)
    ]
    mdp = ag.from_table(table, model, actions=actions, bounds=dict.fromkeys(table, (0, 11)))
    return Case(mdp, table.head(40), 8)


def locked(seed: int) -> Case:
    """Four rich actions of 16 are each locked behind two to four steps of a poor one."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 3, (30, 16)))
    worth = np.concatenate([rng.uniform(4, 8, 4), rng.uniform(0, 0.3, 4), rng.uniform(0.5, 2, 8)])
    costs = rng.choice([1, 1.5, 2], 16)

    def key(name: int) -> Any:
        return (lambda s: s[name + 4] >= 4) if name < 4 else None

    actions = [ag.Action(f"raise {n}", add={n: 1}, cost=costs[n], when=key(n)) for n in table]
    return Case(
        ag.from_table(table, lambda rows: np.sqrt(rows + 1) @ worth, actions=actions), table, 9
    )


def _linear(table: pd.DataFrame, rng: np.random.Generator) -> Any:
    weights = rng.normal(size=table.shape[1])
    return lambda rows: rows.to_numpy() @ weights


def many_actions(seed: int) -> Case:
    """Too large to prove. The model is cheap, so nearly all of the time is ours."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 20, (40, 100)))
    actions = [ag.Action(f"raise {name}", add={name: 1}) for name in table]
    return Case(ag.from_table(table, _linear(table, rng), actions=actions), table, 5)


def many_amounts(seed: int) -> Case:
    """The same, with eight amounts that each could take the whole budget."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 20, (100, 8)))
    actions = [ag.Action(f"raise {name}", add={name: 1}, cost=0.1, up_to=50) for name in table]
    return Case(ag.from_table(table, _linear(table, rng), actions=actions), table, 5)


PROBLEMS = {
    "COMPAS": compas_forest,
    "simple credit": simple_credit,
    "German credit": german_credit,
    "household": monthly_household,
    "rugged forest": rugged,
    "delayed pay-off": delayed,
    "chance": chancy,
    "locked actions": locked,
}
