"""Advice from the explanations that people really get: SHAP values, and reasons for a refusal.

Both name *factors*, the model's columns, and say how much each counts against a person. Neither
says which way to move. So both are followed by one rule, which we fixed before running either:

    Work on the factor that counts most against you, of those that you can improve.
    To improve a factor is to move it the way that well-scored applicants differ from the rest.

The second line stands for common knowledge, such as that savings help. For a number it is the sign
of its rank correlation with the applicants' scores. For a category it is the level whose applicants
have the best mean score. SHAP rates every factor, so its reader goes on while there is a step to
take. A notice names only a few, so its reader stops when none of those can be improved.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import agency as ag

Array = NDArray[Any]
Score = Callable[[pd.DataFrame], Array]


class _Applicants:
    """The MDP's people as the model sees them, with each level written as its number."""

    def __init__(self, mdp: ag.MDP) -> None:
        if mdp.people is None or mdp.outcomes > 1:
            raise ValueError(
                "These explanations need the MDP's people, and actions that never fail."
            )
        rows = mdp.observe(mdp.start(mdp.people))
        self.sign, self._dtypes = 1 if mdp.maximize else -1, rows.dtypes
        self.points = self.encode(rows)
        merit = pd.Series(self.sign * np.asarray(mdp.decision(rows)))
        self.directions = np.zeros(rows.shape[1])
        self.standing: dict[int, Array] = {}  # for a category, each level's rank from 0 to 1
        for factor, dtype in enumerate(self._dtypes):
            values = pd.Series(self.points[:, factor])
            if dtype == "category" and not dtype.ordered:
                means = merit.groupby(values).mean().reindex(range(len(dtype.categories)))
                self.standing[factor] = means.rank(pct=True).fillna(0).to_numpy()
            elif values.nunique() > 1:
                self.directions[factor] = np.sign(values.corr(merit, method="spearman"))

    def encode(self, rows: pd.DataFrame) -> Array:
        columns = [c.cat.codes if c.dtype == "category" else c for _, c in rows.items()]
        return np.column_stack(columns).astype(float)

    def decode(self, points: Array) -> pd.DataFrame:
        """The nearest valid rows: a count or a level is rounded."""

        def column(values: Array, dtype: Any) -> Any:
            if dtype == "category":
                return pd.Categorical.from_codes(np.rint(values).astype(int), dtype=dtype)
            return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)

        pairs = zip(self._dtypes.items(), points.T, strict=True)
        return pd.DataFrame({name: column(values, dtype) for (name, dtype), values in pairs})

    def appeal(self, urgency: Array, here: Array, there: Array) -> Array:
        """The rule above, for steps from `here` to `there`. A step with no appeal has 0.

        `urgency` ranks the factors from 1 upwards, and is 0 for one that is not named.
        """
        improves, bonus = self.directions * (there - here) > 0, np.zeros(there.shape)
        for factor, standing in self.standing.items():
            old, new = (standing[points[:, factor].astype(int)] for points in (here, there))
            improves[:, factor] = new > old
            bonus[:, factor] = new / 2  # picks among levels, and never outranks another factor
        return np.where(improves & (urgency > 0), urgency + bonus, 0).max(axis=1)


def _ranks(blame: Array) -> Array:
    """1 for the factor that counts least against a person, and upwards from there."""
    return blame.argsort(axis=-1, kind="stable").argsort(axis=-1) + 1


def shap_advice(mdp: ag.MDP, *, background: int = 100, orders: int = 10, seed: int = 0) -> Any:
    """A policy that follows a fresh explanation from the `shap` package after every step.

    It is the package's permutation explainer. That compares the person with `background`
    applicants, changing the factors in `orders` random orders, each forwards and backwards.
    """
    with warnings.catch_warnings():  # it asks for notebook widgets, for bars that we never show
        warnings.filterwarnings("ignore", "IProgress not found")
        import shap

    applicants = _Applicants(mdp)
    sample = np.random.default_rng(seed).permutation(applicants.points)[:background]
    masker = shap.maskers.Independent(sample, max_samples=background)

    def predict(row: pd.DataFrame, next_rows: pd.DataFrame, score: Score) -> Array:
        here = applicants.encode(row)
        explain = shap.PermutationExplainer(
            lambda points: score(applicants.decode(points)), masker, seed=seed
        )
        values = explain(here, max_evals=orders * (2 * row.shape[1] + 1), silent=True).values
        urgency = _ranks(-applicants.sign * values)
        return applicants.sign * applicants.appeal(urgency, here, applicants.encode(next_rows))

    return ag.Explainer(predict)


def _shortfalls(mdp: ag.MDP, applicants: _Applicants, rows: pd.DataFrame) -> Array:
    """(rows, factors): the score gained by setting each factor to the average of all applicants.

    A category has no average level, so its gain is the mean over the applicants' levels.
    """
    settings = []  # of a factor, a value and a weight
    for factor, values in enumerate(applicants.points.T):
        if factor in applicants.standing:
            shares = pd.Series(values).value_counts(normalize=True)
            settings += [(factor, level, share) for level, share in shares.items()]
        else:
            settings.append((factor, values.mean(), 1.0))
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
    gains = pd.Series(_shortfalls(mdp, _Applicants(mdp), rows)[0], rows.columns)
    return gains[gains > 0].nlargest(count)


def reasons_advice(mdp: ag.MDP, *, count: int | None = 4) -> Any:
    """A policy that follows a notice of `count` reasons, which is issued again after every step.

    With `count=None` the notice ranks every factor, even those on which the person is above the
    average. The lender works the notice out, so its rows are not among the person's `queries`.
    """
    applicants = _Applicants(mdp)

    def choose(rows: pd.DataFrame, _: Array, allowed: pd.DataFrame) -> pd.Index:
        gains, here = _shortfalls(mdp, applicants, rows), applicants.encode(rows)
        urgency = _ranks(gains)
        if count is not None:
            urgency *= (gains > 0) & (urgency > rows.shape[1] - count)
        states, appeal = mdp.start(rows), np.zeros(allowed.shape)
        for action, (name, able) in enumerate(allowed.items()):
            if (able := able.to_numpy()).any():
                after = np.asarray(mdp.transition(states[able], name))
                there = applicants.encode(mdp.observe(after))
                appeal[able, action] = applicants.appeal(urgency[able], here[able], there)
        return allowed.columns[appeal.argmax(axis=1)].where(appeal.any(axis=1), None)

    return ag.Rule(choose)
