"""Three made-up worlds in which the true outcome is known, and actions have knock-on effects.

They are from König, Freiesleben and Grosse-Wentrup, "Improvement-Focused Causal Recourse" (AAAI
2023, arXiv:2210.15709), with the equations that their public code runs.

A *cause* bears on the outcome y. A *proxy* follows from y, so moving it changes only the score. A
*move* shifts one feature by an amount and holds it there. Whatever depends on that feature is then
worked out again, y included, with the same noise as before.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

Values = Mapping[str, Any]
"""Columns by name."""


class Feature(NamedTuple):
    """It equals `signal` of the features before it, plus noise from a SciPy distribution."""

    signal: Callable[[Values], Any]
    noise: Any
    cost: float  # of moving it by 1, as published
    most: float = np.inf


@dataclass(frozen=True)
class CausalModel:
    """y is 1 if its `chance`, given the causes, is at least the person's own uniform `luck`."""

    causes: Mapping[str, Feature]
    chance: Callable[[Values], Any]
    proxies: Mapping[str, Feature]
    unit: float  # of a move, as published

    @property
    def features(self) -> dict[str, Feature]:
        return {**self.causes, **self.proxies}

    def sample(self, count: int, seed: int) -> pd.DataFrame:
        """People with their features, their `y`, and the `luck` that no planner may see."""
        rng = np.random.default_rng(seed)
        noise = {n: f.noise.rvs(count, random_state=rng) for n, f in self.features.items()}
        luck = rng.random(count)
        return pd.DataFrame(self._solved(noise, {}, lambda p: p >= luck)).assign(luck=luck)

    def moved(self, people: pd.DataFrame, moves: pd.DataFrame) -> pd.DataFrame:
        """The truth: these people's features and `y`, after a row of moves each."""
        seen, luck = _arrays(people), people["luck"].to_numpy()
        after = self._solved(self._noise(seen), _held(seen, moves), lambda chance: chance >= luck)
        return pd.DataFrame(after, people.index)

    def expected(
        self, people: pd.DataFrame, moves: pd.DataFrame, of: Callable[[pd.DataFrame], Any]
    ) -> np.ndarray:
        """The mean of a function of the features and `y` after the moves, given what is seen.

        It reads only people's features. Those fix all of their noise, once y is guessed. So there
        are four cases, by what y was and what it becomes.
        """
        seen = _arrays(people[list(self.features)])
        held, before = _held(seen, moves), self.chance(seen)
        total, weights = np.zeros((2, len(people)))
        for was, becomes in product([0, 1], repeat=2):
            noise = self._noise(seen | {"y": was})
            after = self._solved(noise, held, partial(np.full_like, fill_value=becomes))
            weight = _both(was, before, becomes, self.chance(after))
            for name, proxy in self.proxies.items():
                weight = weight * _density(proxy.noise, noise[name])
            if (possible := weight > 0).any():
                total[possible] += weight[possible] * of(pd.DataFrame(after)[possible])
            weights += weight
        return total / weights

    def _noise(self, values: Values) -> dict[str, Any]:
        return {name: values[name] - own.signal(values) for name, own in self.features.items()}

    def _solved(self, noise: Values, held: Values, outcome: Callable[[Any], Any]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, feature in self.features.items():
            free = feature.signal(values) + noise[name]
            values[name] = np.where(np.isnan(held.get(name, np.nan)), free, held.get(name, np.nan))
            if name == list(self.causes)[-1]:
                values["y"] = 1 * outcome(self.chance(values))
        return values


def _both(was: int, before: np.ndarray, becomes: int, after: np.ndarray) -> np.ndarray:
    """The chance of these two outcomes, when one luck decides both."""
    if was == becomes:
        return np.minimum(before, after) if was else 1 - np.maximum(before, after)
    return ((after - before) * (becomes - was)).clip(0)


def _density(noise: Any, values: np.ndarray) -> np.ndarray:
    levels, places = np.unique(values, return_inverse=True)  # a person's rows share their noise
    return (noise.pmf if hasattr(noise, "pmf") else noise.pdf)(levels)[places]


def _arrays(table: pd.DataFrame) -> dict[Any, np.ndarray]:
    return {name: values.to_numpy(float) for name, values in table.items()}


def _held(seen: Values, moves: pd.DataFrame) -> dict[str, np.ndarray]:
    """The value at which each feature is held, or NaN where it is not moved."""
    return {n: np.where(by != 0, seen[n] + by, np.nan) for n, by in _arrays(moves).items()}


def _gamma_poisson(shape: float, rate: float) -> Any:
    return stats.nbinom(shape, rate / (1 + rate))


_FIRST_TWO = {
    "x1": Feature(lambda v: 0, stats.norm(), 1),
    "x2": Feature(lambda v: v["x1"], stats.norm(), 1),
}
_DEGREES = stats.rv_discrete(values=([0, 1, 2, 3], [0.4, 0.2, 0.3, 0.1]))()

ENVIRONMENTS = {
    "3var-causal": CausalModel(
        _FIRST_TWO | {"x3": Feature(lambda v: v["x1"] + v["x2"], stats.norm(0, 0.1), 1)},
        lambda v: expit(v["x1"] + v["x2"] + v["x3"]),
        {},
        unit=0.1,
    ),
    "3var-noncausal": CausalModel(
        _FIRST_TWO,
        lambda v: expit(v["x1"] + v["x2"]),
        {"x3": Feature(lambda v: v["x1"] + v["x2"] + v["y"], stats.norm(), 1)},
        unit=0.1,
    ),
    "5var-skill": CausalModel(
        {
            "experience": Feature(lambda v: 0, _gamma_poisson(8, 8 / 3), 5),
            "degree": Feature(lambda v: 0, _DEGREES, 5, most=3),
        },
        lambda v: expit(-10 + 3 * v["experience"] + 4 * v["degree"]),
        {
            "commits": Feature(
                lambda v: 10 * v["experience"] * (1 + 100 * v["y"]), _gamma_poisson(40, 10), 0.0001
            ),
            "languages": Feature(lambda v: v["y"], _gamma_poisson(2, 0.5), 0.01),
            "stars": Feature(lambda v: 10 * v["y"], _gamma_poisson(5, 1.25), 0.1),
        },
        unit=1,
    ),
}
