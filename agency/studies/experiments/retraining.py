"""Will advice outlast its model? Plans are made for one model, and judged on others."""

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
_EXAMPLES = 200  # rows that show an MDP the table's columns; more would only take time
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
    """So many training tables of this size that share no row, and the rows that are held out."""
    table = table.sample(frac=1, random_state=seed)
    return [table[n * size : (n + 1) * size] for n in range(count)], table[count * size :]


def trainer(data: str, model: str, seed: int) -> tuple[advice_map.Task, Callable[..., ag.MDP]]:
    """A data set of the map, and a function that fits this kind of model to some of its rows."""
    task = table, label, actions, bounds, maximize = advice_map.checked_task(
        advice_map.load_task(data)
    )

    def train(rows: pd.DataFrame) -> ag.MDP:
        fitted = on_numbers(MODELS[model](seed), table).fit(rows, label[rows.index])
        options: dict[str, Any] = {"actions": actions, "bounds": bounds, "maximize": maximize}
        return ag.from_table(rows.head(_EXAMPLES), fitted, target=1, **options)

    return task, train


def model_pair(data: str, size: int, model: str, seed: int, people: int) -> ModelPair:
    """The people are from the half that the old model scores worse, or risky cardholders."""
    if data == "cardholders":
        return _card_twins(size, model, seed, people)
    task, train = trainer(data, model, seed)
    halves, held_out = disjoint_samples(task.table, 2, size, seed)
    old, new = map(train, halves)
    scores = old.decision(held_out := held_out.head(_MOST_HELD_OUT))
    worse = held_out[scores * old.sign <= np.median(scores * old.sign)]
    return ModelPair(old, new, worse.head(people), log_loss(task.label[held_out.index], scores))


def _card_twins(size: int, model: str, seed: int, people: int) -> ModelPair:
    """Both worlds have the same odds, so that only the model of default differs."""
    halves, held_out = disjoint_samples(_cardholders(), 2, size, seed)
    odds = cards.learn(cards.transitions(pd.concat(halves)))

    def world(rows: pd.DataFrame) -> ag.MDP:
        trees = MODELS[model](seed)
        trees.fit(cards.window(rows, cards.MONTHS[-3:]).to_numpy(float), rows["default"])
        return cards.mdp(lambda seen: trees.predict_proba(seen.to_numpy(float))[:, 1], odds, rows)

    old, new = map(world, halves)
    risk, last = (
        old.decision(cards.window(held_out, m)) for m in (cards.MONTHS[:3], cards.MONTHS[-3:])
    )
    risky = held_out[risk > np.quantile(risk, 1 - _RISKY)]
    return ModelPair(old, new, risky.head(people), log_loss(held_out["default"], last))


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
    each = pd.DataFrame({"promised": promised, "kept": kept, "harmed": kept < -TIE})
    means = each.groupby(made["policy"].rename("advice"), sort=False).mean()
    return means.assign(**{"log loss": loss})
