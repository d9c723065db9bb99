"""Three structural causal models, in which actions have knock-on effects and the outcome is known.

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
    """A feature equals `signal` of the earlier features, plus `noise` from a SciPy distribution."""

    signal: Callable[[Values], Any]
    noise: Any
    cost: float  # of moving it by 1, as published
    most: float = np.inf  # its upper bound


@dataclass(frozen=True)
class CausalModel:
    """Causes, a binary outcome y, and proxies.

    Each person has a hidden `luck`, which is uniform on [0, 1). Their y is 1 if `chance`, a
    function of the causes, is at least their luck.
    """

    causes: Mapping[str, Feature]
    chance: Callable[[Values], Any]
    proxies: Mapping[str, Feature]
    unit: float  # of a move, as published

    @property
    def features(self) -> dict[str, Feature]:
        return {**self.causes, **self.proxies}

    def sample(self, count: int, seed: int) -> pd.DataFrame:
        """Draw people with their features, their `y`, and the `luck` that no planner may see."""
        rng = np.random.default_rng(seed)
        noise = {
            name: feature.noise.rvs(count, random_state=rng)
            for name, feature in self.features.items()
        }
        luck = rng.random(count)
        values = self._solve(noise, {}, lambda chance: chance >= luck)
        return pd.DataFrame(values).assign(luck=luck)

    def moved(self, people: pd.DataFrame, moves: pd.DataFrame) -> pd.DataFrame:
        """Compute people's true features and `y` after their moves, which have a row each."""
        seen = _arrays(people)
        luck = people["luck"].to_numpy()
        after = self._solve(self._noise(seen), _held(seen, moves), lambda chance: chance >= luck)
        return pd.DataFrame(after, people.index)

    def expected(
        self, people: pd.DataFrame, moves: pd.DataFrame, of: Callable[[pd.DataFrame], Any]
    ) -> np.ndarray:
        """Compute each person's expected value of the function `of`, after their moves.

        `of` takes a table of features and `y`. The expectation is conditional on the person's
        features alone. Given y, the features determine all of the noise. So it is a weighted mean
        over four cases, by what y was and what it becomes.
        """
        seen = _arrays(people[list(self.features)])
        held = _held(seen, moves)
        chance_before = self.chance(seen)
        total = np.zeros(len(people))
        total_weight = np.zeros(len(people))
        for was, becomes in product([0, 1], repeat=2):
            noise = self._noise(seen | {"y": was})
            after = self._solve(noise, held, partial(np.full_like, fill_value=becomes))
            weight = _joint_probability(was, chance_before, becomes, self.chance(after))
            for name, proxy in self.proxies.items():  # the proxies are evidence of what y was
                weight = weight * _density(proxy.noise, noise[name])
            possible = weight > 0
            if possible.any():
                total[possible] += weight[possible] * of(pd.DataFrame(after)[possible])
            total_weight += weight
        return total / total_weight

    def _noise(self, values: Values) -> dict[str, Any]:
        """Infer each feature's noise from the features and y."""
        return {
            name: values[name] - feature.signal(values) for name, feature in self.features.items()
        }

    def _solve(self, noise: Values, held: Values, outcome: Callable[[Any], Any]) -> dict[str, Any]:
        """Evaluate the equations in causal order. `outcome` turns the chance of y into y."""
        last_cause = list(self.causes)[-1]
        values: dict[str, Any] = {}
        for name, feature in self.features.items():
            free = feature.signal(values) + noise[name]
            held_at = held.get(name, np.nan)
            values[name] = np.where(np.isnan(held_at), free, held_at)
            if name == last_cause:
                values["y"] = 1 * outcome(self.chance(values))  # as a number
        return values


def _joint_probability(was: int, before: np.ndarray, becomes: int, after: np.ndarray) -> np.ndarray:
    """The probability of both values of y, given its chances `before` and `after` and one luck."""
    if was == becomes:
        return np.minimum(before, after) if was else 1 - np.maximum(before, after)
    return ((after - before) * (becomes - was)).clip(0)


def _density(noise: Any, values: np.ndarray) -> np.ndarray:
    # A person's rows share their noise, so each distinct value is evaluated once.
    distinct, positions = np.unique(values, return_inverse=True)
    density = noise.pmf if hasattr(noise, "pmf") else noise.pdf
    return density(distinct)[positions]


def _arrays(table: pd.DataFrame) -> dict[Any, np.ndarray]:
    return {name: values.to_numpy(float) for name, values in table.items()}


def _held(seen: Values, moves: pd.DataFrame) -> dict[str, np.ndarray]:
    """The value at which each feature is held, or NaN where it is not moved."""
    return {
        name: np.where(amount != 0, seen[name] + amount, np.nan)
        for name, amount in _arrays(moves).items()
    }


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
