"""Where does local advice fail? Three data sets, four kinds of model, and several fits of each."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline

import agency as ag
from agency._util.checks import unknown
from agency.studies import adult, compas, german
from agency.studies.classifiers import lender_models
from agency.studies.classifiers.boosting import BoostedTrees
from agency.studies.classifiers.encoding import on_numbers
from agency.studies.classifiers.forest import random_forest
from agency.studies.experiments import explanations
from agency.studies.instance import Instance

DATA = ["COMPAS", "German credit", "Adult"]
# One modest setting for each kind, the same on all data. None was tuned.
MODELS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda seed: LogisticRegression(max_iter=1000),
    "neural network": lambda seed: MLPClassifier((32,), alpha=1, max_iter=200, random_state=seed),
    "random forest": random_forest,
    "boosted trees": lambda seed: BoostedTrees(learning_rate=0.05, max_depth=3, random_state=seed),
}
DEPLOYED_MODELS: dict[str, Callable[[int], Any]] = {
    "cross-validated boosting": lender_models.ValidatedBoosting,
    "monotone boosting": lender_models.MonotoneBoosting,
    "scorecard": lender_models.Scorecard,
}
_MOST_TRAINING_ROWS = 5000
TIE = 1e-9  # scores are probabilities, and closer ones than this are equal


class Task(NamedTuple):
    """A data set for the map. The score is the predicted chance that `label` is true, or 1."""

    table: pd.DataFrame
    label: pd.Series
    actions: Sequence[ag.Action]
    bounds: Mapping[str, Any] | None = None
    maximize: bool = True


@cache
def load_task(data: str) -> Task:
    if data == "COMPAS":
        table, bounds = (
            compas.load(compas.TWO_YEARS),
            dict.fromkeys(compas.COUNTS.values(), (0, None)),
        )
        return Task(table[compas.FEATURES], table[compas.LABEL], compas.actions(), bounds, False)
    if data == "German credit":
        table = german.load()
        label = table.pop("outcome") == "good"
        return Task(table.drop(columns="sex"), label, german.actions(), german.BOUNDS, True)
    if data == "Adult":
        table = adult.load()
        label = table.pop(adult.LABEL)
        return Task(table, label, adult.actions(table), adult.BOUNDS, True)
    raise ValueError(f"data must be a Task or one of {DATA}, not {data!r}.")


def checked_task(task: Task) -> Task:
    """The label as 0 and 1, matched to the table's rows by position."""
    table, label = task.table.reset_index(drop=True), pd.Series(task.label)
    if not task.table.index.equals(label.index) and set(task.table.index) == set(label.index):
        raise ValueError("label has the table's rows in another order. Use label[table.index].")
    if len(label) != len(table) or set(label) != {0, 1}:
        raise ValueError("label must be True or False for each row, as in outcome == 'good'.")
    return task._replace(table=table, label=label.reset_index(drop=True).astype(int))


def pipeline_for(model: Any, seed: int, table: pd.DataFrame) -> Pipeline:
    if isinstance(model, Pipeline):
        return clone(model)
    known = MODELS | DEPLOYED_MODELS
    if isinstance(model, str) and model not in known:
        raise ValueError(
            f"model must be a classifier, or else a name: {unknown('model', model, known)}"
        )
    return on_numbers(known[model](seed) if isinstance(model, str) else clone(model), table)


def fit(data: str | Task, model: Any, seed: int, people: int) -> Instance:
    """Train on one half of the data. The people come from the worse-scored half of the rest.

    `data` is a name from `DATA`, or a `Task`. `model` is a name from `MODELS` or `DEPLOYED_MODELS`,
    or a scikit-learn classifier, of which a copy is fitted. A Pipeline gets the table as it is,
    and any other model gets it as standardised numbers.
    """
    table, label, actions, bounds, maximize = checked_task(
        load_task(data) if isinstance(data, str) else data
    )
    train, test = train_test_split(table, test_size=0.5, stratify=label, random_state=seed)
    train = train.head(_MOST_TRAINING_ROWS)
    pipeline = pipeline_for(model, seed, table)
    with warnings.catch_warnings():  # the network is stopped after a fixed number of passes
        warnings.simplefilter("ignore", ConvergenceWarning)
        pipeline.fit(train, label[train.index])
    mdp = ag.from_table(
        train,
        pipeline,
        target=1,
        features=list(train),
        actions=actions,
        bounds=bounds,
        maximize=maximize,
    )
    scores = mdp.decision(test)
    worse_half = test.take(
        np.argsort(scores if maximize else -scores, kind="stable")[: len(test) // 2]
    )
    chosen = worse_half.sample(min(people, len(worse_half)), random_state=seed)
    return Instance(mdp, chosen.reset_index(drop=True), roc_auc_score(label[test.index], scores))


def advice(mdp: ag.MDP, seed: int) -> dict[str, Any]:
    """The map's kinds of advice. LIME and SHAP take fewer samples than their packages would."""
    return {
        "MCTS": ag.MCTS(prove=False),
        "curves": ag.Curves(),
        "greedy": ag.Greedy(),
        "gradient": ag.Gradient(),
        "LIME": ag.Lime(samples=2000, levels="each"),
        "LIME, nearer": explanations.NearLime(samples=2000),
        "SHAP": explanations.shap_advice(mdp, background=50, orders=1, seed=seed),
        "reasons": explanations.reasons_advice(mdp),
    }


def gains_of(mdp: ag.MDP, results: pd.DataFrame, people: pd.DataFrame, budget: int) -> pd.Series:
    """The gain in each row of `compare`, over doing nothing.

    Where nobody may stop, time alone moves the score. Doing nothing is then taking the first action
    that is listed and allowed, which in our worlds is to pay the least that one can.
    """
    idle = results["before"].to_numpy()
    if not mdp.can_stop:
        least = ag.Rule(lambda rows, left, allowed: allowed.idxmax(axis=1))
        idle = np.resize(ag.advise(mdp, people, budget, policy=least)["after"], len(results))
    return mdp.sign * (results["after"] - idle)


def measure(fitted: Instance, policies: dict[str, Any], budget: int, seed: int) -> pd.DataFrame:
    """Each policy's `share` of the optimal improvement, whom it leaves `worse off`, and `rows`."""
    mdp, people, _ = fitted
    # If a rival is the optimum, it is the yardstick too, so that it is solved only once.
    optimal = next((name for name, policy in policies.items() if policy == ag.Exact()), "exact")
    results = ag.compare(mdp, people, {optimal: ag.Exact()} | policies, [budget], seed=seed)
    gain = gains_of(mdp, results, people, budget)
    gains = gain.groupby(advised := results["policy"].rename("advice"), sort=False)
    shares = gains.sum() / gains.sum()[optimal]
    rows = results["queries"].groupby(advised, sort=False).mean()
    harmed = gains.agg(lambda own: (own < -TIE).mean())
    table = pd.DataFrame({"share": shares, "worse off": harmed, "rows": rows})
    return table.loc[list(policies)]
