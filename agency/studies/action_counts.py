"""Synthetic scores that depend only on how often each action is taken, for testing the theory.

Each person is a *case* with their own random score function, so one table holds many problems.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array
from agency.studies.instance import Instance

Score = Callable[[Array, Array], Any]
"""Takes the counts, of shape (rows, actions), and each row's case. Returns the scores."""


def environment(score: Score, actions: int, cases: int = 1, *terms: dict[str, Any]) -> Instance:
    """Build an MDP in which action "0" adds one to the first count, and so on.

    `terms` has keyword arguments of `Action`, such as a cost, for each of the first few actions.
    """
    names = list(map(str, range(actions)))
    people = pd.DataFrame(0.0, range(cases), names).assign(case=range(cases))
    terms_of = dict(zip(names, terms, strict=False))
    listed = [ag.Action(name, add={name: 1}, **terms_of.get(name, {})) for name in names]

    def model(rows: pd.DataFrame) -> Any:
        return score(rows[names].to_numpy(int), rows["case"].to_numpy())

    return Instance(ag.from_table(people, model, actions=listed), people, np.nan)


def diminishing(actions: int, steps: int, cases: int, seed: int) -> Instance:
    """A rising function of a sum of concave curves, of which some turn down."""
    rises = -np.sort(np.random.default_rng(seed).normal(size=(cases, actions, steps + 1)))
    curves = rises.cumsum(axis=2) - rises  # (cases, actions, times taken), starting at 0

    def score(counts: Array, case: Array) -> Any:
        return np.arcsinh(curves[case[:, None], range(actions), counts].sum(axis=1))

    return environment(score, actions, cases)


def rules(count: int, linked: int, actions: int, steps: int, cases: int, seed: int) -> Instance:
    """A sum of `count` random rules.

    A rule pays once each of its `linked` actions has been taken often enough. That takes at most
    `steps` steps in all.
    """
    rng = np.random.default_rng(seed)
    worth = rng.random((cases, count))
    extra_steps = rng.integers(steps - linked + 1, size=worth.shape)
    needs = np.zeros((cases, count, actions), int)  # how often each rule needs each action
    needs[..., :linked] = 1 + rng.multinomial(extra_steps, [1 / linked] * linked)
    needs = rng.permuted(needs, axis=2)

    # (actions, cases, times taken, rules): whether that is often enough for the rule
    is_enough = np.arange(steps + 1)[:, None] >= needs.transpose(2, 0, 1)[:, :, None].copy()

    def score(counts: Array, case: Array) -> Any:
        is_met = np.ones((len(case), count), bool)
        for action, taken in enumerate(counts.clip(max=steps).T):
            is_met &= is_enough[action, case, taken]
        return (is_met * worth[case]).sum(axis=1)

    return environment(score, actions, cases)
