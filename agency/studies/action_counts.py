"""Made-up scores that depend only on how often each action is taken, for the theory.

Each person has a random score of their own, so one table holds many cases.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array
from agency.studies.instance import Instance

Score = Callable[[Array, Array], Any]
"""(the counts as (rows, actions), each row's case) -> the scores."""


def environment(score: Score, actions: int, cases: int = 1, *terms: dict[str, Any]) -> Instance:
    """Action "0" adds one to the first count, and so on. `terms` go to the first few actions."""
    names = list(map(str, range(actions)))
    people = pd.DataFrame(0.0, range(cases), names).assign(case=range(cases))
    own = dict(zip(names, terms, strict=False))
    listed = [ag.Action(name, add={name: 1}, **own.get(name, {})) for name in names]

    def model(rows: pd.DataFrame) -> Any:
        return score(rows[names].to_numpy(int), rows["case"].to_numpy())

    return Instance(ag.from_table(people, model, actions=listed), people, np.nan)


def diminishing(actions: int, steps: int, cases: int, seed: int) -> Instance:
    """A rising function of a sum of concave curves, of which some turn down."""
    rises = -np.sort(np.random.default_rng(seed).normal(size=(cases, actions, steps + 1)))
    curves = rises.cumsum(axis=2) - rises

    def score(counts: Array, case: Array) -> Any:
        return np.arcsinh(curves[case[:, None], range(actions), counts].sum(axis=1))

    return environment(score, actions, cases)


def rules(count: int, linked: int, actions: int, steps: int, cases: int, seed: int) -> Instance:
    """A sum of so many rules. Each pays once up to `steps` steps of `linked` actions are taken."""
    rng = np.random.default_rng(seed)
    needs, worth = np.zeros((cases, count, actions), int), rng.random((cases, count))
    more = rng.integers(steps - linked + 1, size=worth.shape)
    needs[..., :linked] = 1 + rng.multinomial(more, [1 / linked] * linked)
    needs = rng.permuted(needs, axis=2)

    # (actions, cases, times taken, rules): whether that is often enough for the rule
    is_enough = np.arange(steps + 1)[:, None] >= needs.transpose(2, 0, 1)[:, :, None].copy()

    def score(counts: Array, case: Array) -> Any:
        is_met = np.ones((len(case), count), bool)
        for action, taken in enumerate(counts.clip(max=steps).T):
            is_met &= is_enough[action, case, taken]
        return (is_met * worth[case]).sum(axis=1)

    return environment(score, actions, cases)
