"""The `lime` package on the model's own dtypes, with many explanations to a model call.

Every explanation starts from the same seed. Sampling around the person, lime then draws the same
offsets and levels for everyone, so it is asked for them once. Only the kernel's weights differ,
between people whose unordered levels differ.
"""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array, first_of_each
from agency._util.checks import optional_import
from agency._util.keys import mix, row_keys
from agency.engine.features import Features, background
from agency.engine.graph import Graph
from agency.engine.queries import Queries

_CELLS_AT_ONCE = 2_000_000
_MOST_LEVELS = 1000  # over all categories, when each level has a weight
_AT_ITS_BEST = {
    "discretize_continuous": False,
    "sample_around_instance": True,
    "feature_selection": "none",
}


class _Explanation(NamedTuple):
    weights: Array
    rows: Array  # the keys of the rows that it took, to charge to everyone who uses it


class _Draw(NamedTuple):
    """The random part of an explanation, which does not depend on the model."""

    samples: Array  # (columns, samples)
    nearness: Array  # the kernel's weight for each sample, higher for those near the person
    same_level: Array  # (unordered columns, samples): whether it keeps the person's level


class Explanations:
    """LIME's weights for the states of one graph. Each row is explained once, and remembered."""

    def __init__(
        self,
        graph: Graph,
        samples: int,
        kernel_width: float | None,
        tuned: bool,
        by_level: Collection[Any] | None,
        seed: int,
    ) -> None:
        tabular = optional_import("lime.lime_tabular", "Lime")
        self._graph, self._samples, self._tuned, self._seed = graph, samples, tuned, seed % 2**32
        self.features = Features(graph.mdp, graph.mdp.inputs(background(graph.mdp, "Lime")))
        self._ordered = self.features.ordered
        # lime cannot take gaps. A missing level is one more level; a missing number is held fixed.
        known = pd.DataFrame(self.features.sample).replace([np.inf, -np.inf], np.nan)
        self._filler = np.where(self._ordered, known.median().fillna(0), -1)
        self._lime = tabular.LimeTabularExplainer(
            self._filled(self.features.sample),
            mode="regression",
            categorical_features=np.flatnonzero(~self._ordered).tolist(),
            kernel_width=kernel_width,
            random_state=self._seed,
            **(_AT_ITS_BEST if tuned else {}),
        )
        self._origin = np.where(self._ordered, 0, self._filler)  # a person whose numbers are zero
        self._explained: dict[int, _Explanation] = {}
        self._at_once = max(1, _CELLS_AT_ONCE // (samples * len(self._ordered)))
        self._draw_once = lru_cache(self._at_once)(lambda *point: self._draw(np.array(point)))
        listed = [by_level is None or name in by_level for name in self.features.columns]
        self._by_level = ~self._ordered & np.array(listed, bool)
        self._levels = self._all_levels()
        if self._by_level.any():  # the first sample is the person; the rest are anyone's
            drawn = self._draw(self._origin).samples
            self._drawn = {j: np.unique(drawn[j, 1:]) for j in np.flatnonzero(self._by_level)}

    def _all_levels(self) -> Array:
        """The levels that lime can draw, as a row of columns and a row of codes."""
        sample = self._filled(self.features.sample)
        columns = np.flatnonzero(self._by_level)
        levels = [(column, code) for column in columns for code in np.unique(sample[:, column])]
        if len(levels) > _MOST_LEVELS:
            raise ValueError(
                f"Lime tells at most {_MOST_LEVELS} levels apart in all, not {len(levels)}. Leave "
                "names and other free text out of `features`, or pass levels='same'."
            )
        return np.array(levels, int).reshape(-1, 2).T

    def _with_levels(self, terms: Array, points: Array) -> Array:
        """The other columns' terms, then a 0 or 1 for each level. Columns come first."""
        column, code = self._levels
        return np.vstack([terms[~self._by_level], points[column] == code[:, None]])

    def _filled(self, points: Array) -> Array:
        return np.where(np.isfinite(points), points, self._filler)

    def _inputs(self, states: Array) -> pd.DataFrame:
        return self._graph.mdp.inputs(self._graph.states[states])

    def points(self, states: Array) -> Array:
        return self.features.encode(self._inputs(states))

    def change(self, weights: Array, here: Array, there: Array) -> Array:
        """The change in score that an explanation made at `here` predicts for `there`."""
        here, there = self._filled(here), self._filled(there)
        if self._tuned:
            for j in np.flatnonzero(self._by_level):  # of a level never scored, nothing is known
                is_known = np.isin(there[:, j], self._drawn[j])
                there[:, j] = np.where(is_known, there[:, j], here[:, j])
            slopes = (there - here) / self._lime.scaler.scale_
            moved = np.where(self._ordered, slopes, -1.0 * (there != here)).T
            terms = (self._with_levels(moved, there.T) - self._with_levels(0 * moved, here.T)).T
        else:
            bins = self._lime.discretizer.discretize
            terms = -1.0 * (bins(there) != bins(here))
        return (weights * terms).sum(axis=1)

    def explain(self, queries: Queries, person: Array, states: Array) -> Array:
        """Each state's weights. A person pays for an explanation's rows even if it is reused."""
        keys = row_keys(self._inputs(states))
        new = np.array([i for i in first_of_each(keys)[1] if keys[i] not in self._explained], int)
        if len(new):
            explain = self._around if self._tuned else self._by_default
            explained = explain(queries, person[new], states[new])
            self._explained.update(zip(keys[new], explained, strict=True))
        if len(reused := np.setdiff1d(first_of_each(mix(keys, person))[1], new)):
            rows = np.concatenate([self._explained[key].rows for key in keys[reused]])
            queries.charge(person[reused].repeat(self._samples), rows)
        return np.array([self._explained[key].weights for key in keys])

    def _run(self, point: Array, score: Any) -> Any:
        self._lime.random_state.seed(self._seed)
        return self._lime.explain_instance(point, score, num_samples=self._samples)

    @cached_property
    def _samples_around_zero(self) -> Array:
        """lime's samples for a person whose numbers are all zero, as (columns, samples).

        lime has no call for just these, and shows them only to the model. So we run it with a
        dummy model, and discard its explanation.
        """
        shown = []

        def dummy_model(samples: Array) -> Array:
            shown.append(samples.T.copy())
            return np.zeros(len(samples))

        self._run(self._origin, dummy_model)
        return shown[0]

    def _draw(self, point: Array) -> _Draw:
        """lime's samples and their weights, around a point whose ordered columns are zero."""
        from sklearn.metrics import pairwise_distances

        samples = self._samples_around_zero.copy()
        samples[:, 0] = point
        same_level = samples[~self._ordered] == point[~self._ordered, None]
        # lime measures distance in standard deviations, and a change of level counts as one.
        coded = samples.T.copy()
        coded[:, ~self._ordered] = same_level.T
        scaled = (coded - self._lime.scaler.mean_) / self._lime.scaler.scale_
        distances = pairwise_distances(scaled, scaled[:1]).ravel()
        return _Draw(samples, self._lime.base.kernel_fn(distances), same_level)

    def _score(
        self, queries: Queries, person: Array, samples: Array, rows: pd.DataFrame
    ) -> tuple[Array, Array]:
        """Make samples (columns, rows, samples) valid, in place. Gives their scores and keys."""
        anchors = self.features.encode(rows)
        self.features.snap(samples, anchors.T[:, :, None])
        source = np.arange(len(rows)).repeat(self._samples)
        probes = self.features.decode(samples.reshape(len(samples), -1).T, rows, source)
        probes = self._graph.mdp.completed(probes)
        scores, keys = queries.of_rows(person.repeat(self._samples), probes)
        return scores.reshape(len(rows), -1), keys.reshape(len(rows), -1)

    def _by_default(self, queries: Queries, person: Array, states: Array) -> list[_Explanation]:
        rows = self._inputs(states)
        # These go in one call. The other rows that lime draws are the same for everyone.
        queries.of_states(person, states)

        def explain(who: Array, row: pd.DataFrame, point: Array) -> _Explanation:
            answers: list[Array] = []

            def score(samples: Array) -> Array:
                answers.extend(self._score(queries, who, samples.T[:, None].copy(), row))
                return answers[0][0]

            weights = np.zeros(len(point))
            for column, weight in self._run(point, score).local_exp[1]:  # index 0 has flipped signs
                weights[column] = weight if np.ptp(answers[0]) else 0
            return _Explanation(weights, answers[1][0])

        points = self._filled(self.features.encode(rows))
        return [explain(person[[i]], rows.iloc[[i]], point) for i, point in enumerate(points)]

    def _around(self, queries: Queries, person: Array, states: Array) -> list[_Explanation]:
        """lime's ridge fit (alpha = 1) with its samples and weights, on the rows really scored.

        Samples are rounded and clipped into valid rows. Fitting on the unrounded ones would
        flatten the slope of every count, and of every column near its bound.
        """
        points, ordered = self._filled(self.points(states)), self._ordered[:, None, None]
        levels, pattern = np.unique(np.where(self._ordered, 0, points), axis=0, return_inverse=True)
        order, explained = np.argsort(pattern.ravel(), kind="stable"), {}
        for batch in np.split(order, range(self._at_once, len(order), self._at_once)):
            drawn = {key: self._draw_once(*levels[key]) for key in np.unique(pattern[batch])}
            here = points[batch].T[:, :, None]
            samples = np.stack([drawn[key].samples for key in pattern[batch]], axis=1)
            samples += here * ordered  # they were drawn around zero, so that people share a draw
            scores, rows = self._score(queries, person[batch], samples, self._inputs(states[batch]))
            for i, position in enumerate(batch):
                design = (samples[:, i] - here[:, i]) / self._lime.scaler.scale_[:, None]
                design[~np.isfinite(design)] = 0
                draw = drawn[pattern[position]]
                design[~self._ordered] = draw.same_level
                design = self._with_levels(design, draw.samples)
                weights = _ridge(design, scores[i], draw.nearness)
                explained[position] = _Explanation(weights, rows[i])
        return [explained[position] for position in range(len(states))]


def _ridge(design: Array, scores: Array, weights: Array) -> Array:
    """`design` is (columns, samples). Equal scores give slopes of exactly zero."""
    design -= (design @ weights / weights.sum())[:, None]
    weighted = design * weights
    penalty = np.eye(len(design))
    return np.linalg.solve(weighted @ design.T + penalty, weighted @ (scores - scores[0]))
