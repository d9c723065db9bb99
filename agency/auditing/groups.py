"""Who is in which group, and how the groups' chances and efforts differ."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from agency._util.checks import unknown
from agency.advice.summary import Interval, interval, share
from agency.auditing.tables import VERDICTS, everyone_and_groups, largest_first, table_of

_MOST_GROUPS = 50
FEWEST_TO_JUDGE = 30  # people; with a threshold, people who are not past it
_UNKNOWN = Interval(np.nan, np.nan, np.nan)


def group_names(people: pd.DataFrame, by: Any) -> pd.Series | None:
    if by is None:
        return None
    columns = by if isinstance(by, list) else [by]
    if not all(map(is_hashable, columns)):
        raise TypeError("by takes column names. Add the groups with people.assign(...) first.")
    if strangers := [name for name in columns if name not in people]:
        raise ValueError(f"by names an {unknown('column', strangers[0], people)}")
    cells = people[columns].astype(object).where(people[columns].notna(), None).to_numpy()
    groups = [tuple(cell if is_hashable(cell) else str(cell) for cell in row) for row in cells]
    plain = {group: _label(group, str) for group in dict.fromkeys(groups)}
    namesakes = Counter(plain.values())
    # 1 and "1" are two groups, though they print alike.
    alike = {group: _label(group, repr) for group in plain if namesakes[plain[group]] > 1}
    names = pd.Series([alike.get(group, plain[group]) for group in groups], dtype=object)
    if names.nunique() > _MOST_GROUPS:
        raise ValueError(
            f"by={by!r} makes {names.nunique()} groups; the limit is {_MOST_GROUPS}. "
            "Bin it into a new column with pd.cut."
        )
    return names.rename(", ".join(map(str, columns)))


def _label(group: tuple[Any, ...], show: Callable[[Any], str]) -> str:
    return ", ".join("(missing)" if cell is None else show(cell) for cell in group)


def reference_name(names: pd.Series, reference: Any) -> str | None:
    """The group that the others are compared with: by default the largest."""
    if reference is None:
        return next(iter(largest_first(names)), None)
    cells = tuple(reference) if isinstance(reference, tuple | list) else (reference,)
    for name in (_label(cells, repr), _label(cells, str)):
        if name in set(names):
            return name
    raise ValueError(f"reference names an {unknown('group', reference, names.unique())}")


def _measures(plans: pd.DataFrame, with_gain: bool) -> dict[str, Interval]:
    found = {"gain": interval(plans["gain"])} if with_gain else {}
    if "verdict" not in plans:
        return found
    refused = plans[plans["verdict"] != VERDICTS[0]]
    able = refused[refused["verdict"] == VERDICTS[1]]
    return found | {
        "already past": interval(plans["verdict"] == VERDICTS[0]),
        "can get past": interval(refused["verdict"] == VERDICTS[1]),
        "locked out": interval(refused["verdict"] == VERDICTS[2]),
        "undecided": interval(refused["verdict"] == VERDICTS[3]),
        "approved": _mean_probability(refused["probability"]),
        "cost per approval": _cost_per_approval(able),
        "cheapest cost": Interval(*np.clip(interval(able["cheapest cost"]), 0, None)),
        "expected cost": Interval(*np.clip(interval(able["expected cost"]), 0, None)),
        "probability": Interval(*np.clip(interval(able["probability"]), 0, 1)),
    }


def _mean_probability(probability: pd.Series) -> Interval:
    """Where each is 0 or 1 it is a share of people, and has that kind of interval."""
    if probability.isin([0, 1]).all():
        return interval(probability == 1)
    return Interval(*np.clip(interval(probability), 0, 1))


def _cost_per_approval(plans: pd.DataFrame) -> Interval:
    """All that these people expect to spend, for each approval that they expect.

    The expected cost alone is low for someone who will probably fail early and give up.
    """
    return Interval(*np.clip(share(plans["expected cost"], plans["probability"]), 0, None))


def _row(plans: pd.DataFrame, with_gain: bool, base: pd.DataFrame | None = None) -> dict[str, Any]:
    """Each measure of these people and, if there is a `base`, its gap and ratio to those."""
    row = {"people": len(plans), "before": plans["before"].mean()}
    if "verdict" in plans:
        row["not past yet"] = (plans["verdict"] != VERDICTS[0]).sum()
    measures = _measures(plans, with_gain)
    others = measures if base is None else _measures(base, with_gain)
    is_open = any(own.get("undecided", _UNKNOWN).mean > 0 for own in (measures, others))
    for name, own in measures.items():
        row |= own.columns(name)
        if name == "locked out":  # anyone who is undecided may be locked out too
            row["locked out at most"] = own.mean + measures["undecided"].mean
        if base is not None:
            is_judged = base is not plans and not (name == "locked out" and is_open)
            other = others[name] if is_judged else _UNKNOWN
            row |= own.minus(other).columns(f"{name} gap")
            row |= own.over(other).columns(f"{name} ratio")
    return row | {"too small": row.get("not past yet", len(plans)) < FEWEST_TO_JUDGE}


def groups_table(
    plans: pd.DataFrame, names: pd.Series, reference: str | None, with_gain: bool
) -> pd.DataFrame:
    """A row for each group, the reference first."""
    order = sorted(largest_first(names), key=lambda name: name != reference)
    members = {name: plans[names == name] for name in order}
    rows = {name: _row(own, with_gain, members[reference]) for name, own in members.items()}
    return table_of(rows, str(names.name))


def without_table(
    full: pd.DataFrame, fewer: pd.DataFrame, names: pd.Series | None, with_gain: bool
) -> pd.DataFrame:
    """Everyone and then each group, `with` and `without` the named actions."""
    rows = [
        {"group": name, "actions": label} | _row(plans[who], with_gain)
        for name, who in everyone_and_groups(names, full.index)
        for label, plans in {"with": full, "without": fewer}.items()
    ]
    return pd.DataFrame(rows).set_index(["group", "actions"])
