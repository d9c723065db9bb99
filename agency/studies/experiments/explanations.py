"""Advice from the explanations that people really get: SHAP values, and reasons for a denial.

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
from agency._util.arrays import Array, Positions, Scores, first_of_each, rank_within
from agency.engine.groups import GroupLimits
from agency.engine.problem import Problem
from agency.policies.greedy import Local, Steps
from agency.policies.lime_weights import Explanations, _Draw
from agency.studies.experiments.applicants import Applicants

Model = Callable[[pd.DataFrame], Scores]

_QUERIES_PER_CALL = 250_000  # in total, over the people who get SHAP values together
_MOST_KNOTS = 20  # of the line that is drawn through a dependence plot
_TIE_BREAK = 1e-9  # of two steps with the same appeal, a notice's reader takes the one listed first
_NEAR_SPREAD = 0.5  # of `NearLime`'s samples, in standard deviations
_NEAR_KEPT = 0.8  # the probability that a `NearLime` sample keeps the person's category
# For shap's `explain_row`. Calling an explainer spends longer on wrapping the values than on them.
_VALUES_ONLY = {
    "main_effects": False,
    "error_bounds": False,
    "batch_size": 10,
    "outputs": None,
    "silent": True,
}


def _ranks(blame: Array) -> Array:
    """Rank the factors along the last axis, from 1 for the one that counts least against you."""
    order = blame.argsort(axis=-1, kind="stable")
    return order.argsort(axis=-1) + 1


class _Shap:
    """The `shap` package's permutation explainer, with one call to the model for many people."""

    def __init__(self, applicants: Applicants, background: int, orders: int, seed: int) -> None:
        with warnings.catch_warnings():  # it asks for notebook widgets, for bars that we never show
            warnings.filterwarnings("ignore", "IProgress not found")
            import shap

        sample = np.random.default_rng(seed).permutation(applicants.points)[:background]
        masker = shap.maskers.Independent(sample, max_samples=background)
        self._explainer = partial(shap.PermutationExplainer, masker=masker, seed=seed)
        self._decode = applicants.decode
        self._orders = orders

    def values(self, points: Array, score: Callable[[Positions, pd.DataFrame], Scores]) -> Array:
        """Compute the SHAP values of `points`. Both have the shape (people, factors).

        `score(owners, rows)` scores the rows. `owners` says which point each row helps to explain.

        The rows that shap queries do not depend on the answers. So it runs twice: first to record
        its queries, and then, after they have been scored in one call, to receive the answers.
        """
        owners = []
        queries = []

        def record(position: int, probes: Array) -> Scores:
            owners.append(np.full(len(probes), position))
            queries.append(probes.copy())
            return np.zeros(len(probes))

        for position, point in enumerate(points):
            self._explain(point, partial(record, position))

        scores = score(np.concatenate(owners), self._decode(np.vstack(queries)))
        ends = np.cumsum([len(probes) for probes in queries])
        answers = iter(np.split(scores, ends))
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
    queries_each = background * orders * (2 * applicants.points.shape[1] + 1)
    return _ShapValues(applicants, _Shap(applicants, background, orders, seed), queries_each)


@dataclass(frozen=True, eq=False)
class _ShapValues(Local):
    """Works on the factor with the worst SHAP value, among those that a step can improve."""

    applicants: Applicants
    shap: _Shap
    queries_each: int

    def group_limits(self) -> GroupLimits:
        return GroupLimits(people=max(1, _QUERIES_PER_CALL // self.queries_each))

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        # Several candidate steps belong to one decision, which needs only one explanation.
        decision, first_step = first_of_each(steps.decision)

        def score(owners: Positions, rows: pd.DataFrame) -> Scores:
            return problem.queries.of_rows(steps.person[first_step[owners]], rows)[0]

        sign = self.applicants.sign
        here = self.applicants.encode(problem.graph.observe(steps.state))
        there = self.applicants.encode(problem.graph.observe(steps.next_state))
        urgency = _ranks(-sign * self.shap.values(here[first_step], score))
        return 0, sign * self.applicants.appeal(urgency[decision], here, there)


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
    explainer = _Shap(applicants, background, orders=1, seed=seed)
    values = explainer.values(dots, lambda _, rows: model(rows))
    lines = [
        _line_through(dots[:, factor], values[:, factor], factor in applicants.standing)
        for factor in range(dots.shape[1])
    ]

    def predict(row: pd.DataFrame, next_rows: pd.DataFrame, _: Model) -> Array:
        points = applicants.encode(pd.concat([row, next_rows]))
        heights = np.array([line(x) for line, x in zip(lines, points.T, strict=True)])
        # `heights` is (factors, rows), and its first row is the person as they are now.
        return np.nansum(heights[:, 1:] - heights[:, :1], axis=0)

    return ag.Explainer(predict)


def _line_through(x: Array, y: Array, is_category: bool) -> Callable[[Array], Array]:
    """Fit a line through a plot's dots. It is NaN at a missing value, or a level with no dot."""
    dots = pd.DataFrame({"x": x, "y": y}).dropna()
    if is_category or dots.empty:
        means = dots.groupby("x")["y"].mean()
        return lambda at: means.reindex(at).to_numpy()
    quantile = dots["x"].rank(method="dense", pct=True)
    knots = dots.groupby(np.ceil(quantile * _MOST_KNOTS)).mean()
    return lambda at: np.interp(at, knots["x"], knots["y"])


def _shortfalls(mdp: ag.MDP, applicants: Applicants, rows: pd.DataFrame) -> Array:
    """Compute the score gained by setting each factor to the applicants' average.

    The result has the shape (rows, factors). A category has no average level, so its gain is the
    mean over the applicants' levels. An average leaves out missing values.
    """
    settings = []  # each is a factor, the value to give it, and that value's weight
    for factor, values in enumerate(applicants.points.T):
        known = values[np.isfinite(values)]
        if factor in applicants.standing:
            frequencies = pd.Series(values).value_counts(normalize=True)
            settings += [(factor, level, weight) for level, weight in frequencies.items()]
        elif len(known):
            settings.append((factor, known.mean(), 1.0))

    # (1 + settings, rows, factors): the rows as they are, and then a copy for each setting
    probes = np.tile(applicants.encode(rows), (len(settings) + 1, 1, 1))
    for probe, (factor, value, _) in zip(probes[1:], settings, strict=True):
        probe[:, factor] = value
    queries = applicants.decode(np.vstack(list(probes)))
    scores = np.asarray(mdp.decision(queries)).reshape(len(probes), -1)

    unchanged = scores[0]
    gains = np.zeros(rows.shape)
    for changed, (factor, _, weight) in zip(scores[1:], settings, strict=True):
        gains[:, factor] += weight * applicants.sign * (changed - unchanged)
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
    """Works on the first of a notice's reasons that a step can improve."""

    mdp: ag.MDP
    applicants: Applicants
    count: int | None

    def believed(self, problem: Problem, steps: Steps) -> tuple[float, Array]:
        decision, first_step = first_of_each(steps.decision)
        rows = problem.graph.observe(steps.state[first_step])
        gains = _shortfalls(self.mdp, self.applicants, rows)
        urgency = _ranks(gains)
        if self.count is not None:
            is_on_notice = (gains > 0) & (urgency > rows.shape[1] - self.count)
            urgency = np.where(is_on_notice, urgency, 0)
        here = self.applicants.encode(rows)[decision]
        there = self.applicants.encode(problem.graph.observe(steps.next_state))
        appeal = self.applicants.appeal(urgency[decision], here, there)
        return 0, self.applicants.sign * (appeal - _TIE_BREAK * rank_within(decision))


class _NearExplanations(Explanations):
    def _draw(self, point: Array) -> _Draw:
        """Pull LIME's samples towards the person. All are then near, and get equal weights."""
        wide = super()._draw(point).samples  # (factors, samples)
        centre = point[:, None]
        keeps_level = np.random.default_rng(self._seed).random(wide.shape) < _NEAR_KEPT
        near_levels = np.where(keeps_level, centre, wide)
        near_numbers = centre + _NEAR_SPREAD * (wide - centre)
        samples = np.where(self._ordered[:, None], near_numbers, near_levels)
        has_same_level = (samples == centre)[~self._ordered]
        return _Draw(samples, np.ones(self._samples), has_same_level)


@dataclass(frozen=True)
class NearLime(ag.Lime):
    """LIME with samples that are drawn nearer to the person.

    The `lime` package spreads each number by a whole standard deviation, and redraws each category.
    """

    def _explanations(self, problem: Problem) -> Explanations:
        memo = problem.graph.memo
        if self not in memo:
            memo[self] = _NearExplanations(
                problem.graph, self.samples, None, True, None, problem.seed
            )
        return memo[self]
