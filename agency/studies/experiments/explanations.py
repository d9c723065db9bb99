"""Advice from the explanations that people really get: SHAP values, and reasons for a refusal.

Both name *factors*, the model's columns, and say how much each counts against a person. Neither
says which way to move. So both are followed by one rule, which we fixed before running either:

    Work on the factor that counts most against you, of those that you can improve.
    To improve a factor is to move it the way that well-scored applicants differ from the rest.

The second line stands for common knowledge, such as that savings help. For a number it is the sign
of its rank correlation with the applicants' scores. For a category it is the level whose applicants
have the best mean score. SHAP rates every factor, so its reader goes on while there is a step to
take. A notice names only a few, so its reader stops when none of those can be improved.

That judges one person's explanation. A SHAP *dependence plot* is another use of SHAP, which shows
every applicant's value of a factor. It has a direction of its own, and needs no such rule.

`NearLime` shows how much of LIME's loss comes from drawing its samples too far away.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import first_of_each, rank_within
from agency.engine.groups import GroupLimits
from agency.engine.problem import Problem
from agency.policies.greedy import Local, Steps
from agency.policies.lime_weights import Explanations, _Draw
from agency.studies.experiments.applicants import Applicants, Array

Score = Callable[[pd.DataFrame], Array]

_ROWS_A_CALL = 250_000  # over all who get SHAP values at once
_MOST_KNOTS = 20  # of the line that is drawn through a dependence plot
_EARLIER = 1e-9  # of two steps with the same appeal, a notice's reader takes the one listed first
_SPREAD, _KEPT = 0.5, 0.8  # for `NearLime`: in standard deviations; the odds that a category stays
# For shap's `explain_row`. Calling an explainer spends longer on wrapping the values than on them.
_VALUES_ONLY = {
    "main_effects": False,
    "error_bounds": False,
    "batch_size": 10,
    "outputs": None,
    "silent": True,
}


def _ranks(blame: Array) -> Array:
    """1 for the factor that counts least against a person, and upwards from there."""
    return blame.argsort(axis=-1, kind="stable").argsort(axis=-1) + 1


class _Shap:
    """The `shap` package's permutation explainer, with one call to the model for many people."""

    def __init__(self, applicants: Applicants, background: int, orders: int, seed: int) -> None:
        with warnings.catch_warnings():  # it asks for notebook widgets, for bars that we never show
            warnings.filterwarnings("ignore", "IProgress not found")
            import shap

        sample = np.random.default_rng(seed).permutation(applicants.points)[:background]
        masker = shap.maskers.Independent(sample, max_samples=background)
        self._explainer = partial(shap.PermutationExplainer, masker=masker, seed=seed)
        self._decode, self._orders = applicants.decode, orders

    def values(self, points: Array, score: Callable[[Array, pd.DataFrame], Array]) -> Array:
        """`score(whose, rows)` also gets the position among `points` that each row is for.

        Which rows shap asks about does not depend on the answers. So it runs twice: once to have
        its questions noted, and once, after they have been scored together, to get its answers.
        """
        whose, asked = [], []

        def note(position: int, probes: Array) -> Array:
            whose.append(np.full(len(probes), position))
            asked.append(probes.copy())
            return np.zeros(len(probes))

        for position, point in enumerate(points):
            self._explain(point, partial(note, position))
        scores = score(np.concatenate(whose), self._decode(np.vstack(asked)))
        answers = iter(np.split(scores, np.cumsum([len(probes) for probes in asked])))
        return np.array([self._explain(point, lambda _: next(answers)) for point in points])

    def _explain(self, point: Array, model: Callable[[Array], Array]) -> Array:
        callers_draws = np.random.get_state()  # noqa: NPY002 (shap seeds the global generator)
        try:
            evaluations = self._orders * (2 * len(point) + 1)
            explainer = self._explainer(model)
            return explainer.explain_row(point, max_evals=evaluations, **_VALUES_ONLY)["values"]
        finally:
            np.random.set_state(callers_draws)  # noqa: NPY002


def shap_advice(mdp: ag.MDP, *, background: int = 100, orders: int = 10, seed: int = 0) -> Any:
    """A policy that follows a fresh explanation from the `shap` package after every step.

    It is the package's permutation explainer. That compares the person with `background`
    applicants, changing the factors in `orders` random orders, each forwards and backwards.
    """
    applicants = Applicants(mdp)
    rows_each = background * orders * (2 * applicants.points.shape[1] + 1)
    return _ShapValues(applicants, _Shap(applicants, background, orders, seed), rows_each)


@dataclass(frozen=True, eq=False)
class _ShapValues(Local):
    applicants: Applicants
    shap: _Shap
    rows_each: int

    def group_limits(self) -> GroupLimits:
        return GroupLimits(people=max(1, _ROWS_A_CALL // self.rows_each))

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        def score(position: Array, rows: pd.DataFrame) -> Array:
            return problem.queries.of_rows(steps.person[first[position]], rows)[0]

        whose, first = first_of_each(steps.decision)
        sign, observe = self.applicants.sign, problem.graph.observe
        here, there = (self.applicants.encode(observe(s)) for s in (steps.state, steps.next_state))
        urgency = _ranks(-sign * self.shap.values(here[first], score))
        return 0, sign * self.applicants.appeal(urgency[whose], here, there)


def dependence_advice(
    mdp: ag.MDP, *, people: int = 200, background: int = 20, seed: int = 0
) -> Any:
    """A policy that takes the step that looks best on SHAP dependence plots of some `people`.

    A factor's plot has a dot for each of them, at their value of it and their SHAP value. We draw
    a line through the dots' means, which is level beyond them, and read a step's gain off it. The
    lender draws the plots once, so their rows are not among the person's `queries`.
    """
    applicants = Applicants(mdp)
    dots = np.random.default_rng(seed).permutation(applicants.points)[::-1][:people]
    model = ag.BlackBox(mdp.decision)
    values = _Shap(applicants, background, 1, seed).values(dots, lambda _, rows: model(rows))
    lines = [
        _line_through(dots[:, factor], values[:, factor], factor in applicants.standing)
        for factor in range(dots.shape[1])
    ]

    def predict(row: pd.DataFrame, next_rows: pd.DataFrame, _: Score) -> Array:
        points = applicants.encode(pd.concat([row, next_rows]))
        heights = np.array([line(x) for line, x in zip(lines, points.T, strict=True)])
        return np.nansum(heights[:, 1:] - heights[:, :1], axis=0)

    return ag.Explainer(predict)


def _line_through(x: Array, y: Array, is_category: bool) -> Callable[[Array], Array]:
    """The height at any x. It is NaN for a gap, and for a level that has no dot."""
    dots = pd.DataFrame({"x": x, "y": y}).dropna()
    if is_category or dots.empty:
        means = dots.groupby("x")["y"].mean()
        return lambda at: means.reindex(at).to_numpy()
    knots = dots.groupby(np.ceil(dots["x"].rank(method="dense", pct=True) * _MOST_KNOTS)).mean()
    return lambda at: np.interp(at, knots["x"], knots["y"])


def _shortfalls(mdp: ag.MDP, applicants: Applicants, rows: pd.DataFrame) -> Array:
    """(rows, factors): the score gained by setting each factor to the average of all applicants.

    A category has no average level, so its gain is the mean over the applicants' levels.
    Applicants for whom a factor is missing are left out of its average.
    """
    settings = []  # of a factor, a value and a weight
    for factor, values in enumerate(applicants.points.T):
        if factor in applicants.standing:
            shares = pd.Series(values).value_counts(normalize=True)
            settings += [(factor, level, share) for level, share in shares.items()]
        elif len(known := values[np.isfinite(values)]):
            settings.append((factor, known.mean(), 1.0))
    probes = np.tile(applicants.encode(rows), (len(settings) + 1, 1, 1))
    for probe, (factor, value, _) in zip(probes[1:], settings, strict=True):
        probe[:, factor] = value
    scores = np.asarray(mdp.decision(applicants.decode(np.vstack(list(probes)))))
    own, *changed = scores.reshape(len(probes), -1)
    gains = np.zeros(rows.shape)
    for score, (factor, _, weight) in zip(changed, settings, strict=True):
        gains[:, factor] += weight * applicants.sign * (score - own)
    return gains


def notice(mdp: ag.MDP, person: pd.DataFrame, count: int = 4) -> pd.Series:
    """One person's principal reasons, the worst first, each with the score that it costs them."""
    rows = mdp.observe(mdp.start(person))
    gains = pd.Series(_shortfalls(mdp, Applicants(mdp), rows)[0], rows.columns)
    return gains[gains > 0].nlargest(count)


def reasons_advice(mdp: ag.MDP, *, count: int | None = 4) -> Any:
    """A policy that follows a notice of `count` reasons, which is issued again after every step.

    With `count=None` the notice ranks every factor, even those on which the person is above the
    average. The lender works the notice out, so its rows are not among the person's `queries`.
    """
    return _Notices(mdp, Applicants(mdp), count)


@dataclass(frozen=True, eq=False)
class _Notices(Local):
    mdp: ag.MDP
    applicants: Applicants
    count: int | None

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        whose, first = first_of_each(steps.decision)
        rows, encode = problem.graph.observe(steps.state[first]), self.applicants.encode
        gains = _shortfalls(self.mdp, self.applicants, rows)
        urgency = _ranks(gains)
        if self.count is not None:
            urgency *= (gains > 0) & (urgency > rows.shape[1] - self.count)
        there = encode(problem.graph.observe(steps.next_state))
        appeal = self.applicants.appeal(urgency[whose], encode(rows)[whose], there)
        return 0, self.applicants.sign * (appeal - _EARLIER * rank_within(whose))


class _NearExplanations(Explanations):
    def _draw(self, point: Array) -> _Draw:
        """All of these samples are near, so they get equal weights."""
        samples, own = super()._draw(point).samples, point[:, None]
        stays = np.random.default_rng(self._seed).random(samples.shape) < _KEPT
        levels = np.where(stays, own, samples)
        samples = np.where(self._ordered[:, None], own + _SPREAD * (samples - own), levels)
        return _Draw(samples, np.ones(self._samples), (samples == own)[~self._ordered])


@dataclass(frozen=True)
class NearLime(ag.Lime):
    """The package draws each number a whole standard deviation away, and each category anew."""

    def _explanations(self, problem: Problem) -> Explanations:
        if self not in (memo := problem.graph.memo):
            memo[self] = _NearExplanations(
                problem.graph, self.samples, None, True, None, problem.seed
            )
        return memo[self]
