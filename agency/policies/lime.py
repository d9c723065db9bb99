"""Advice from LIME (Ribeiro et al., 2016): Eq. 2 on a weighted linear fit around the person.

With weights w, the predicted change from x to x' is a sum over the columns:

    a number or an ordered level    w (x' - x) / its standard deviation
    an unordered level or a bin     -w if it changes, since w means "the same as x"
"""

import contextlib
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from agency._checks import check_count, check_positive, optional_import
from agency._graph import Graph
from agency._keys import Array, first_of_each, mix, state_keys
from agency._problem import Choose, Policy, Problem
from agency.blackbox import BlackBox
from agency.policies._features import Features, background, same
from agency.policies.baselines import best_step, until_reached
from agency.policies.mcts import Default

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Lime(Policy):
    """Takes the step that a fresh explanation from the `lime` package rates highest.

    By default LIME is at its best as advice: it samples around the person, keeps numbers
    continuous and keeps every feature. `tuned=False` uses the package's own defaults.
    `replan=False` explains once, and plans the whole budget on that explanation.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.grid(), toys.GRID_START, budget=1, policy=Lime())["queries"][0] > 0
    np.True_
    """

    samples: int = 5000
    kernel_width: float | None = None
    tuned: bool = True
    replan: bool = True

    def __post_init__(self) -> None:
        check_count("samples", self.samples, least=2)
        if self.kernel_width is not None:
            check_positive("kernel_width", self.kernel_width)

    def _advise(self, problem: Problem) -> Choose:
        graph = problem.graph
        if self not in graph.memo:
            graph.memo[self] = Explainer(self, graph, problem.seed)
        explainer, charged = cast(Explainer, graph.memo[self]), set()

        def explain(person: Array, state: Array) -> Array:
            weights, rows = explainer.explain(state)
            keys = mix(graph.row_keys(state), person)
            for i in first_of_each(keys)[1]:
                if keys[i] not in charged:
                    charged.add(keys[i])
                    problem.queries[person[i]] += rows[i]
            return weights

        def judge(person: Array, state: Array, child: Array) -> tuple[Array, Array]:
            change = explainer.change(
                explain(person, state), explainer.points(state), explainer.points(child)
            )
            return np.zeros(len(state)), problem.sign * change

        if self.replan:
            return best_step(problem, judge)
        return until_reached(
            problem, _plan_on(explainer, explain(problem.people, problem.roots), problem)
        )


def _plan_on(explainer: "Explainer", weights: Array, problem: Problem) -> Choose:
    """The best plan if the first explanation were the model. The state gains a last column: whose."""
    mdp, graph, origin = problem.mdp, problem.graph, explainer.points(problem.roots)

    def transition(states: Array, action: str) -> Any:
        result = mdp.transition(states[:, :-1], action)
        outcomes = [(1, result)] if isinstance(result, np.ndarray) else result
        return [(chance, np.column_stack([after, states[:, -1]])) for chance, after in outcomes]

    def observe(states: Array) -> pd.DataFrame:
        whose, points = (
            states[:, -1].astype(int),
            explainer.features.encode(mdp.observe(states[:, :-1])),
        )
        return pd.DataFrame({"change": explainer.change(weights[whose], origin[whose], points)})

    believed = replace(
        mdp,
        transition=transition,
        observe=observe,
        allowed=mdp.allowed and (lambda states, action: mdp.allowed(states[:, :-1], action)),  # type: ignore[arg-type,misc]
        end=mdp.end and (lambda states: mdp.end(states[:, :-1])),  # type: ignore[arg-type,misc]
    )
    beliefs = Graph(believed, BlackBox(lambda rows: rows["change"]), graph.states.shape[1] + 1, 600)

    def tagged(person: Array, state: Array) -> Array:
        return beliefs.add(np.column_stack([graph.states[state], person]))

    choose = Default()._advise(
        Problem(beliefs, tagged(problem.people, problem.roots), problem.budget, problem.seed)
    )
    return lambda person, state, left: choose(person, tagged(person, state), left)


class _SamplesSeen(Exception):
    """Stops lime once it has shown which rows it wants."""


class Explainer:
    """`LimeTabularExplainer` on the model's own dtypes, with many explanations to a model call."""

    def __init__(self, settings: Lime, graph: Graph, seed: int) -> None:
        tabular = optional_import("lime.lime_tabular", "Lime")
        self._settings, self._graph, self._seed = settings, graph, seed % 2**32
        self.features = Features(graph.mdp, background(graph.mdp, "Lime"))
        # lime cannot take gaps. A missing level is one more level; a missing number is held fixed.
        known = pd.DataFrame(self.features.sample).replace([np.inf, -np.inf], np.nan)
        self._filler = np.where(self.features.ordered, known.median().fillna(0), -1)
        self._random = np.random.RandomState()
        self._lime = tabular.LimeTabularExplainer(
            self._filled(self.features.sample),
            mode="regression",
            categorical_features=np.flatnonzero(~self.features.ordered).tolist(),
            kernel_width=settings.kernel_width,
            random_state=self._random,
            **(
                {
                    "discretize_continuous": False,
                    "sample_around_instance": True,
                    "feature_selection": "none",
                }
                if settings.tuned
                else {}
            ),
        )
        self._explained: dict[int, tuple[Array, int]] = {}

    def _filled(self, points: Array) -> Array:
        return np.where(np.isfinite(points), points, self._filler)

    def points(self, states: Array) -> Array:
        return self.features.encode(self._graph.observe(states))

    def change(self, weights: Array, here: Array, there: Array) -> Array:
        """The change in score that an explanation made at `here` predicts for `there`."""
        here, there = self._filled(here), self._filled(there)
        if self._settings.tuned:
            terms = np.where(
                self.features.ordered,
                (there - here) / self._lime.scaler.scale_,
                -1.0 * (there != here),
            )
        else:
            terms = -1.0 * (
                self._lime.discretizer.discretize(there) != self._lime.discretizer.discretize(here)
            )
        return (weights * terms).sum(axis=1)

    def explain(self, states: Array) -> tuple[Array, Array]:
        """Each state's weights, and the distinct rows that its explanation took."""
        keys = self._graph.row_keys(states)
        new = [i for i in first_of_each(keys)[1] if keys[i] not in self._explained]
        at_once = max(1, _CELLS_AT_ONCE // (self._settings.samples * len(self._filler)))
        for start in range(0, len(new), at_once):
            batch = new[start : start + at_once]
            self._explained.update(zip(keys[batch], self._explain(states[batch]), strict=True))
        weights, rows = zip(*(self._explained[key] for key in keys), strict=True)
        return np.array(weights), np.array(rows)

    def _run(self, point: Array, score: Any, **options: Any) -> Any:
        self._random.seed(self._seed)  # so that both passes draw the same samples
        return self._lime.explain_instance(
            self._filled(point), score, num_samples=self._settings.samples, **options
        )

    def _explain(self, states: Array) -> list[tuple[Array, int]]:
        rows, points, drawn = self._graph.observe(states), self.points(states), []

        def record(samples: Array) -> None:
            drawn.append(samples)
            raise _SamplesSeen

        for point in points:
            with contextlib.suppress(_SamplesSeen):
                self._run(point, record)
        samples, anchors = np.array(drawn), points[:, None]
        samples = np.where(
            self.features.ordered,
            self.features.snap(samples, anchors),
            np.where(samples < 0, np.nan, samples),
        )
        samples = np.where(self.features.ordered & ~np.isfinite(anchors), anchors, samples)
        flat = samples.reshape(-1, points.shape[1])
        which, first = first_of_each(state_keys(flat))
        probes = self.features.decode(flat[first], rows.take(first // samples.shape[1]))
        which = which.reshape(len(points), -1)
        scores = self._graph.box(probes)[which]

        explained = []
        for point, scored, score, distinct in zip(points, samples, scores, which, strict=True):
            options = (
                {"model_regressor": self._regressor(scored, point)} if self._settings.tuned else {}
            )
            weights = np.zeros(len(point))
            for column, weight in self._run(
                point, lambda _, score=score: score, **options
            ).local_exp[1]:
                weights[column] = weight if np.ptp(score) else 0
            explained.append((weights, len(pd.unique(distinct))))
        return explained

    def _regressor(self, scored: Array, point: Array) -> "_Ridge":
        scaled = (self._filled(scored) - self._lime.scaler.mean_) / self._lime.scaler.scale_
        return _Ridge(np.where(self.features.ordered, scaled, same(scored, point)))


class _Ridge:
    """lime's own ridge fit (alpha = 1), but on the rows that were really scored.

    Samples are rounded and clipped into valid rows. Fitting on the unrounded ones would
    flatten the slope of every count, and of every column near its bound.
    """

    def __init__(self, design: Array) -> None:
        self._design = design

    def fit(self, _: Array, scores: Array, sample_weight: Array) -> None:
        share = sample_weight / sample_weight.sum()
        centre, level = share @ self._design, share @ scores
        centred = self._design - centre
        weighted = centred.T * sample_weight
        self.coef_ = np.linalg.solve(
            weighted @ centred + np.eye(len(centre)), weighted @ (scores - level)
        )
        self.intercept_ = level - centre @ self.coef_

    def predict(self, design: Array) -> Array:
        return design @ self.coef_ + self.intercept_

    def score(self, *_: Any, **__: Any) -> float:
        return np.nan  # lime asks for the fit's R squared, which advice does not use
