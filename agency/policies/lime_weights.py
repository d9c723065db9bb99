"""LIME's weights, on the model's own dtypes, with many explanations in one call to the model.

Untuned, the `lime` package makes each explanation. Tuned, it supplies the samples and their kernel
weights, and we fit the regression.

Every explanation starts from the same seed. When it samples around the person, the package then
draws the same offsets and levels for everyone, so it is asked for them once. Only the kernel
weights differ, between people whose unordered levels differ.
"""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Keys, Mask, PersonIds, Scores, StateIds, first_of_each
from agency._util.checks import optional_import
from agency._util.keys import mix, row_keys
from agency.engine.features import Features, background
from agency.engine.graph import Graph
from agency.engine.queries import Queries

Points: TypeAlias = Array  # (rows, columns): rows as numbers, with codes for levels
Weights: TypeAlias = Array  # (explanations, terms): a term is a column, or one level of a column

_CELLS_AT_ONCE = 2_000_000  # in the samples of one call to the model
_MOST_LEVELS = 1000  # with weights of their own, over all columns
_MISSING_LEVEL = -1
_TUNED_SETTINGS = {
    "discretize_continuous": False,
    "sample_around_instance": True,
    "feature_selection": "none",
}


class _Explanation(NamedTuple):
    weights: Array  # (terms,)
    queried: Keys  # the rows that it scored, which are charged to everyone who uses it


class _Draw(NamedTuple):
    """The random part of an explanation, which does not depend on the model."""

    samples: Array  # (columns, samples)
    nearness: Array  # the kernel weight of each sample, which is higher near the person
    same_level: Mask  # (unordered columns, samples): whether it keeps the person's level


class Explanations:
    """LIME's weights for the states of one graph. Each row is explained once, and remembered.

    `by_level` names the columns that get a weight for each level. None stands for all of them.
    """

    def __init__(
        self,
        graph: Graph,
        samples: int,
        kernel_width: float | None,
        tuned: bool,
        by_level: Collection[Any] | None,
        seed: int,
    ) -> None:
        lime_tabular = optional_import("lime.lime_tabular", "Lime")
        self._graph = graph
        self._samples = samples
        self._tuned = tuned
        self._seed = seed % 2**32
        self.features = Features(graph.mdp, graph.mdp.inputs(background(graph.mdp, "Lime")))
        self._ordered: Mask = self.features.ordered  # numbers and ordered levels

        # lime cannot take missing values. A missing level becomes one more level. A missing number
        # is shown to lime as the median, and stays missing in the rows that are scored.
        finite = pd.DataFrame(self.features.sample).replace([np.inf, -np.inf], np.nan)
        self._filler = np.where(self._ordered, finite.median().fillna(0), _MISSING_LEVEL)
        self._lime = lime_tabular.LimeTabularExplainer(
            self._filled(self.features.sample),
            mode="regression",
            categorical_features=np.flatnonzero(~self._ordered).tolist(),
            kernel_width=kernel_width,
            random_state=self._seed,
            **(_TUNED_SETTINGS if tuned else {}),
        )

        self._origin = np.where(self._ordered, 0, self._filler)  # a person whose numbers are zero
        self._explained: dict[int, _Explanation] = {}  # by the key of the row
        self._batch_size = max(1, _CELLS_AT_ONCE // (samples * len(self._ordered)))
        self._draw_once = lru_cache(self._batch_size)(lambda *point: self._draw(np.array(point)))

        is_listed = [by_level is None or name in by_level for name in self.features.columns]
        self._by_level: Mask = ~self._ordered & np.array(is_listed, bool)
        self._level_column, self._level_code = self._all_levels()
        self._sampled_levels = {}
        if self._by_level.any():
            sampled = self._draw(self._origin).samples[:, 1:]  # the first sample is the person
            for column in np.flatnonzero(self._by_level):
                self._sampled_levels[column] = np.unique(sampled[column])

    def explain(self, queries: Queries, person: PersonIds, states: StateIds) -> Weights:
        """Each state's weights. A person pays for an explanation's queries even if it is reused."""
        keys = row_keys(self._inputs(states))
        _, distinct = first_of_each(keys)
        new = np.array([place for place in distinct if keys[place] not in self._explained], int)
        if len(new):
            explain = self._fit_tuned if self._tuned else self._ask_the_package
            explanations = explain(queries, person[new], states[new])
            self._explained.update(zip(keys[new], explanations, strict=True))

        _, distinct_for_a_person = first_of_each(mix(keys, person))
        reused = np.setdiff1d(distinct_for_a_person, new)
        if len(reused):
            queried = np.concatenate([self._explained[key].queried for key in keys[reused]])
            queries.charge(person[reused].repeat(self._samples), queried)
        return np.array([self._explained[key].weights for key in keys])

    def points(self, states: StateIds) -> Points:
        return self.features.encode(self._inputs(states))

    def change(self, weights: Weights, here: Points, there: Points) -> Scores:
        """The change in score that an explanation made at `here` predicts for `there`."""
        here = self._filled(here)
        there = self._filled(there)
        if not self._tuned:
            bin_of = self._lime.discretizer.discretize
            terms = np.where(bin_of(there) != bin_of(here), -1.0, 0.0)
            return (weights * terms).sum(axis=1)

        # Nothing is known of a level that was never sampled, so a move to it predicts no change.
        for column, levels in self._sampled_levels.items():
            was_sampled = np.isin(there[:, column], levels)
            there[:, column] = np.where(was_sampled, there[:, column], here[:, column])
        standard_deviations = (there - here) / self._lime.scaler.scale_
        level_left = np.where(there != here, -1.0, 0.0)
        moves = np.where(self._ordered, standard_deviations, level_left).T
        terms_there = self._with_levels(moves, there.T)
        terms_here = self._with_levels(np.zeros_like(moves), here.T)
        return (weights * (terms_there - terms_here).T).sum(axis=1)

    def _fit_tuned(
        self, queries: Queries, person: PersonIds, states: StateIds
    ) -> list[_Explanation]:
        """lime's ridge regression, with its samples and kernel, on the rows that are really scored.

        Samples are rounded and clipped into valid rows. A fit to the unrounded samples would
        flatten the slope of every count, and of every column that is near its bound.
        """
        points = self._filled(self.points(states))
        # People with the same pattern of unordered levels share a draw, so they go side by side.
        only_levels = np.where(self._ordered, 0, points)
        patterns, pattern_of = np.unique(only_levels, axis=0, return_inverse=True)
        pattern_of = pattern_of.ravel()
        order = np.argsort(pattern_of, kind="stable")

        explained = {}
        for batch in np.split(order, range(self._batch_size, len(order), self._batch_size)):
            draws = [self._draw_once(*patterns[pattern]) for pattern in pattern_of[batch]]
            # (columns, batch, samples)
            samples = np.stack([draw.samples for draw in draws], axis=1)
            here = points[batch].T[:, :, None]
            samples += np.where(self._ordered[:, None, None], here, 0)  # they were drawn around 0
            rows = self._inputs(states[batch])
            scores, queried = self._score(queries, person[batch], samples, rows)
            for place, draw in enumerate(draws):
                design = self._design(samples[:, place] - here[:, place], draw)
                weights = _ridge(design, scores[place], draw.nearness)
                explained[batch[place]] = _Explanation(weights, queried[place])
        return [explained[position] for position in range(len(states))]

    def _design(self, offsets: Array, draw: _Draw) -> Array:
        """The regression's inputs, (terms, samples), from the samples' offsets from the person."""
        design = offsets / self._lime.scaler.scale_[:, None]
        design[~np.isfinite(design)] = 0
        design[~self._ordered] = draw.same_level
        return self._with_levels(design, draw.samples)

    def _ask_the_package(
        self, queries: Queries, person: PersonIds, states: StateIds
    ) -> list[_Explanation]:
        """The package's explanations, with its default settings."""
        rows = self._inputs(states)
        # These go in one call. The other rows that lime samples are the same for everyone.
        queries.of_states(person, states)
        points = self._filled(self.features.encode(rows))
        return [
            self._ask_about_one(queries, person[[place]], rows.iloc[[place]], point)
            for place, point in enumerate(points)
        ]

    def _ask_about_one(
        self, queries: Queries, person: PersonIds, row: pd.DataFrame, point: Array
    ) -> _Explanation:
        answers = []

        def model(samples: Points) -> Scores:
            scores, queried = self._score(queries, person, samples.T[:, None].copy(), row)
            answers.append((scores[0], queried[0]))
            return scores[0]

        explanation = self._run_lime(point, model)
        scores, queried = answers[0]
        weights = np.zeros(len(point))
        if np.ptp(scores):  # otherwise the weights are only rounding error
            for column, weight in explanation.local_exp[1]:  # index 0 has the signs flipped
                weights[column] = weight
        return _Explanation(weights, queried)

    def _run_lime(self, point: Array, model: Any) -> Any:
        self._lime.random_state.seed(self._seed)
        return self._lime.explain_instance(point, model, num_samples=self._samples)

    @cached_property
    def _samples_around_zero(self) -> Array:
        """lime's samples for a person whose numbers are all zero, as (columns, samples).

        lime has no call for just these, and shows them only to the model. So we run it with a
        dummy model, and discard its explanation.
        """
        shown = []

        def dummy_model(samples: Points) -> Scores:
            shown.append(samples.T.copy())
            return np.zeros(len(samples))

        self._run_lime(self._origin, dummy_model)
        return shown[0]

    def _draw(self, point: Array) -> _Draw:
        """lime's samples and their kernel weights, around a point whose ordered columns are 0."""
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
        self, queries: Queries, person: PersonIds, samples: Array, rows: pd.DataFrame
    ) -> tuple[Scores, Keys]:
        """Score the samples around each row, and give their keys. Both are (rows, samples).

        `samples` is (columns, rows, samples). It is rounded and clipped in place.
        """
        anchors = self.features.encode(rows)
        self.features.snap(samples, anchors.T[:, :, None])
        points = samples.reshape(len(samples), -1).T
        source = np.arange(len(rows)).repeat(self._samples)
        probes = self._graph.mdp.completed(self.features.decode(points, rows, source))
        scores, keys = queries.of_rows(person.repeat(self._samples), probes)
        return scores.reshape(len(rows), -1), keys.reshape(len(rows), -1)

    def _all_levels(self) -> Array:
        """The levels that get weights, as (2, levels): the column of each, and its code."""
        population = self._filled(self.features.sample)
        levels = []
        for column in np.flatnonzero(self._by_level):
            levels += [(column, code) for code in np.unique(population[:, column])]
        if len(levels) > _MOST_LEVELS:
            raise ValueError(
                f"Lime tells at most {_MOST_LEVELS} levels apart in all, not {len(levels)}. Leave "
                "names and other free text out of `features`, or pass levels='same'."
            )
        return np.array(levels, int).reshape(-1, 2).T

    def _with_levels(self, terms: Array, values: Array) -> Array:
        """Replace the term of each column that is fitted by level with a 0 or 1 for each level.

        `terms` and `values` are (columns, rows). The levels come after the remaining columns.
        """
        has_level = values[self._level_column] == self._level_code[:, None]
        return np.vstack([terms[~self._by_level], has_level])

    def _filled(self, points: Points) -> Points:
        return np.where(np.isfinite(points), points, self._filler)

    def _inputs(self, states: StateIds) -> pd.DataFrame:
        return self._graph.mdp.inputs(self._graph.states[states])


def _ridge(design: Array, scores: Scores, sample_weights: Array) -> Array:
    """The slopes of a weighted ridge regression with an intercept and, as in lime, alpha = 1.

    `design` is (terms, samples), and is centred in place. scikit-learn's `Ridge` gives the same
    slopes, but checks its input on every fit, and leaves rounding error where all the scores are
    equal. Here those give exactly zero, so that no step looks like a gain.
    """
    means = design @ sample_weights / sample_weights.sum()
    design -= means[:, None]
    weighted = design * sample_weights
    penalty = np.eye(len(design))
    return np.linalg.solve(weighted @ design.T + penalty, weighted @ (scores - scores[0]))
