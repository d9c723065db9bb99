"""Means over people, with 95% intervals."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.checks import unknown


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name} low": self.low, f"{name} high": self.high}

    def minus(self, other: "Interval") -> "Interval":
        """The gap between two independent groups, from their intervals (Newcombe, 1998)."""
        gap = self.mean - other.mean
        down = np.hypot(self.mean - self.low, other.high - other.mean)
        up = np.hypot(self.high - self.mean, other.mean - other.low)
        return Interval(gap, gap - down, gap + up)

    def over(self, other: "Interval") -> "Interval":
        """The ratio of two independent means that are not negative (Donner and Zou, 2012)."""
        if not (self.mean >= 0 and other.mean > 0):
            return Interval(np.nan, np.nan, np.nan)
        inverse = _lowest_ratio(other, self)
        highest = 1 / inverse if inverse else np.inf
        return Interval(self.mean / other.mean, _lowest_ratio(self, other), highest)


def _lowest_ratio(top: Interval, bottom: Interval) -> float:
    """The least r for which the interval of top - r * bottom, made as in `minus`, holds zero."""
    if top.low <= 0:
        return 0
    both = top.mean * bottom.mean
    upper, lower = top.low * (2 * top.mean - top.low), bottom.high * (2 * bottom.mean - bottom.high)
    root = both + np.sqrt(np.maximum(both**2 - upper * lower, 0))
    return upper / root if root else np.inf


def interval(values: Any) -> Interval:
    """The mean and its 95% interval: Wilson's for booleans, Student's for numbers.

    >>> [round(end, 2) for end in interval([1.0, 2.0, 3.0])]
    [2.0, -0.48, 4.48]
    """
    from scipy.special import stdtrit

    values = np.asarray(values)
    count, mean = len(values), float(values.mean()) if len(values) else np.nan
    if values.dtype == bool and count:
        pull = 1.959964**2 / count
        centre, half = mean + pull / 2, (pull * mean * (1 - mean) + pull**2 / 4) ** 0.5
        low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
        return Interval(mean, max(low, 0), min(high, 1))
    spread = values.std(ddof=1) if count > 1 else np.nan
    half = float(stdtrit(count - 1, 0.975) * spread / count**0.5)
    return Interval(mean, mean - half, mean + half)


def share(gain: Any, best_gain: Any) -> Interval:
    """Total gain over the same people's total best gain; paired, by the delta method."""
    gain, best_gain = np.asarray(gain, float), np.asarray(best_gain, float)
    if not best_gain.sum():
        return Interval(np.nan, np.nan, np.nan)
    ratio = gain.sum() / best_gain.sum()
    return interval(ratio + (gain - ratio * best_gain) / best_gain.mean())


def summarize(results: pd.DataFrame, *, against: str | None = None) -> pd.DataFrame:
    """The table from `compare`, as one row for each policy and budget.

    Columns: `people`, mean `queries`, `before` and `after`, and the `change` between them. With
    `against`, a policy's name, also each policy's `gap` to it and `share` of its change, paired
    person by person. `change`, `gap` and `share` have `low` and `high` columns: 95% intervals.
    After `compare(reach=)` it adds the share who have `reached` the threshold with some chance,
    everyone's mean `probability` of that, and the mean `cost` for those who have.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> policies = {"greedy": ag.Greedy(), "exact": ag.Exact()}
    >>> results = ag.compare(toys.line(), toys.LINE_START, policies, [4])
    >>> ag.summarize(results, against="exact")["share"].round(2).tolist()
    [0.48, 1.0]
    """
    if "policy" not in results:
        raise ValueError("summarize takes the table from compare, which has a policy column.")
    if against is not None and len(results) and against not in set(results["policy"]):
        raise ValueError(
            f"against names an {unknown('policy', against, results['policy'].unique())}"
        )
    groups, rows = dict(iter(results.groupby(["policy", "budget"], sort=False))), []
    for (policy, budget), group in groups.items():
        change = (group["after"] - group["before"]).to_numpy()
        row = {"policy": policy, "budget": budget, "people": len(group)}
        row |= dict(group[["queries", "before", "after"]].mean())
        row |= interval(change).columns("change")
        if "reached" in group:
            row |= interval(group["reached"]).columns("reached")
            row |= interval(group["probability"]).columns("probability")
            row |= interval(group["cost"][group["reached"]]).columns("cost")
        if (other := groups.get((against, budget))) is not None:
            if other["person"].tolist() != group["person"].tolist():
                raise ValueError(
                    f"{policy!r} and {against!r} need the same people, in the same order."
                )
            best = (other["after"] - other["before"]).to_numpy()
            row |= interval(change - best).columns("gap") | share(change, best).columns("share")
        rows.append(row)
    return pd.DataFrame(rows)
