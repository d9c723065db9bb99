"""Does advice survive retraining? Plans are made for one model, and judged on a retrained one."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import agency as ag
from agency.studies import advice_map, cards
from agency.studies.advice_map import TIE
from agency.studies.classifiers.boosting import BoostedTrees
from agency.studies.classifiers.encoding import on_numbers

_MOST_HELD_OUT = 5000  # rows, from which the people to advise are drawn
_EXAMPLE_ROWS = 200  # rows that show an MDP the table's columns; more would only take time
_RISKY = 0.2  # the share of cardholders who are advised, as in their own notebook
MODELS = advice_map.MODELS | advice_map.DEPLOYED_MODELS
MODELS["large trees"] = lambda seed: BoostedTrees(random_state=seed)
MODELS["regularised trees"] = lambda seed: BoostedTrees(
    learning_rate=0.05, max_depth=2, min_samples_leaf=50, l2_regularization=30, random_state=seed
)
_cardholders = cache(cards.load)  # every replicate starts from the same table


class ModelPair(NamedTuple):
    """Two models of one kind that share no training row, and people whom neither has seen."""

    old: ag.MDP
    new: ag.MDP
    people: pd.DataFrame
    log_loss: float  # the old model's, on all the rows that are held out


def disjoint_samples(
    table: pd.DataFrame, count: int, size: int, seed: int
) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """Split off `count` disjoint training tables of `size` rows. The other rows are held out."""
    shuffled = table.sample(frac=1, random_state=seed)
    samples = [shuffled[number * size : (number + 1) * size] for number in range(count)]
    return samples, shuffled[count * size :]


def trainer(data: str, model: str, seed: int) -> tuple[advice_map.Task, Callable[..., ag.MDP]]:
    """A data set of the map, and a function that fits this kind of model to some of its rows."""
    task = advice_map.checked_task(advice_map.load_task(data))

    def train(rows: pd.DataFrame) -> ag.MDP:
        pipeline = on_numbers(MODELS[model](seed), task.table)
        pipeline.fit(rows, task.label[rows.index])
        return ag.from_table(
            rows.head(_EXAMPLE_ROWS),
            pipeline,
            target=1,
            actions=task.actions,
            bounds=task.bounds,
            maximize=task.maximize,
        )

    return task, train


def model_pair(data: str, size: int, model: str, seed: int, people: int) -> ModelPair:
    """Fit an old and a retrained model, each to `size` rows, and choose the people to advise.

    The people come from the half that the old model scores worse, or from the risky cardholders.
    """
    if data == "cardholders":
        return _cardholder_pair(size, model, seed, people)
    task, train = trainer(data, model, seed)
    samples, held_out = disjoint_samples(task.table, 2, size, seed)
    old, new = map(train, samples)
    held_out = held_out.head(_MOST_HELD_OUT)
    scores = old.decision(held_out)
    utility = scores * old.sign
    worse_half = held_out[utility <= np.median(utility)]
    loss = log_loss(task.label[held_out.index], scores)
    return ModelPair(old, new, worse_half.head(people), loss)


def _cardholder_pair(size: int, model: str, seed: int, people: int) -> ModelPair:
    """Both MDPs have the same transition probabilities, so only the model of default differs."""
    samples, held_out = disjoint_samples(_cardholders(), 2, size, seed)
    odds = cards.learn(cards.transitions(pd.concat(samples)))
    first_months = cards.MONTHS[:3]
    last_months = cards.MONTHS[-3:]

    def train(rows: pd.DataFrame) -> ag.MDP:
        trees = MODELS[model](seed)
        trees.fit(cards.window(rows, last_months).to_numpy(float), rows["default"])
        return cards.mdp(lambda seen: trees.predict_proba(seen.to_numpy(float))[:, 1], odds, rows)

    old, new = map(train, samples)
    risk_in_june = old.decision(cards.window(held_out, first_months))
    risk_in_september = old.decision(cards.window(held_out, last_months))
    risky = held_out[risk_in_june > np.quantile(risk_in_june, 1 - _RISKY)]
    loss = log_loss(held_out["default"], risk_in_september)
    return ModelPair(old, new, risky.head(people), loss)


def what_remains(
    pair: ModelPair, policies: Mapping[str, Any], budget: int, seed: int
) -> pd.DataFrame:
    """Each advice's mean gain as `promised` by the old model, and as `kept` under the new one.

    `harmed` is the share of people whom the new model scores worse than if they did nothing.
    """
    old, new, people, loss = pair
    made = ag.compare(old, people, policies, [budget], seed=seed, plans=True)
    if old.outcomes > 1:  # a plan then depends on luck, so people go on asking the old model
        followers = {name: ag.PlanIn(old, policy) for name, policy in policies.items()}
        judged = ag.compare(new, people, followers, [budget], seed=seed)
    else:
        judged = ag.assess(new, people.loc[made["person"]], list(made["plan"]))
    promised = advice_map.gains_of(old, made, people, budget).to_numpy()
    kept = advice_map.gains_of(new, judged, people, budget).to_numpy()
    by_person = pd.DataFrame({"promised": promised, "kept": kept, "harmed": kept < -TIE})
    means = by_person.groupby(made["policy"].rename("advice"), sort=False).mean()
    return means.assign(**{"log loss": loss})
