"""Whether the plans that people would follow can be trusted, with every try succeeding."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.keys import as_category, row_keys
from agency.advice.replay import apply
from agency.advice.summary import Interval, interval
from agency.auditing.rivals import Rivals, approvals, gains_under
from agency.auditing.tables import VERDICTS, table_of
from agency.mdp import MDP


class Checks(NamedTuple):
    table: pd.DataFrame  # a row for each check
    works: pd.DataFrame  # a row for each person who has a plan or is past; columns for each rival
    pooled: dict[str, Any]  # the share of rivals under which a plan works, as a mean over people


def checks_of(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, rivals: Rivals, reach: float | None
) -> Checks:
    if reach is None:
        tried = plans["plan"][plans["plan"].map(len) > 0]
        needs_plan = np.ones(len(tried), bool)
    else:  # someone who is already approved has the empty plan
        tried = plans["cheapest plan"][plans["probability"] > 0]
        needs_plan = (plans["verdict"][tried.index] == VERDICTS[1]).to_numpy()
    followed = tried[needs_plan]

    flags = {}
    if len(followed) and mdp.people is not None and len(mdp.people):
        followers = people.loc[followed.index]
        flags["leaves the range of the data"] = _leaves_the_data(mdp, followers, followed)
    by_person = pd.DataFrame(index=tried.index)
    times_worked = np.zeros(len(followed))
    times_judged = np.zeros(len(followed))
    for name, rival in rivals.items():
        if reach is None:
            works = gains_under(name, rival, mdp, people, followed)
            is_judged = np.ones(len(followed), bool)
            flags[f"still works under {name}"] = works
        else:
            approved_today, approved_after = approvals(name, rival, mdp, people, tried, reach)
            works = approved_after[needs_plan]
            # A plan gets no credit for someone whom the rival approves as they are.
            is_judged = ~approved_today[needs_plan]
            by_person[f"past under {name}"] = approved_today
            flags[f"already past under {name}"] = ~is_judged
            flags[f"still works under {name}"] = works[is_judged]
            flags[f"newly refused under {name}"] = ~approved_today[~needs_plan]
        by_person[f"works under {name}"] = pd.Series(works, followed.index)
        times_worked += works & is_judged
        times_judged += is_judged

    rows = {
        check: {"plans": holds.sum(), "of": len(holds)} | interval(holds).columns("share")
        for check, holds in flags.items()
    }
    shares = times_worked[times_judged > 0] / times_judged[times_judged > 0]
    pooled: dict[str, Any] = Interval(*np.clip(interval(shares), 0, 1)).columns("share")
    pooled |= {"people": len(shares), "models": list(rivals)}
    return Checks(table_of(rows, "check"), by_person.astype("boolean"), pooled)


def _leaves_the_data(mdp: MDP, people: pd.DataFrame, plans: pd.Series) -> Array:
    first, last = mdp.observe(mdp.start(people)), apply(mdp, people, plans)
    leaves = np.zeros(len(people), bool)
    for name, values in mdp.observe(mdp.start(mdp.people)).items():
        if (changed := row_keys(first[[name]]) != row_keys(last[[name]])).any():
            if values.dtype.kind in "iufmM":
                inside = last[name].between(values.min(), values.max())
            else:
                inside = as_category(last[name]).isin(as_category(values))
            leaves |= changed & ~inside.to_numpy(bool, na_value=False)
    return leaves
