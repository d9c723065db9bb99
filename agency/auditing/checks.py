"""Checks whether the plans that people would follow can be trusted, if every step succeeds.

A plan is in doubt if it ends outside the range of the data, or fails under a second model.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Mask
from agency._util.keys import as_category, row_keys
from agency.advice.replay import apply
from agency.advice.summary import interval
from agency.auditing.rivals import Rivals, approvals, gains_under
from agency.auditing.tables import HAS_RECOURSE, table_of
from agency.mdp import MDP

_ORDERED_KINDS = "iufmM"  # NumPy's kinds of dtype for numbers, durations and dates


class Checks(NamedTuple):
    """The results of the checks."""

    table: pd.DataFrame  # a row for each check
    by_person: pd.DataFrame  # a row for whoever has a plan or is approved; columns for each rival
    pooled: dict[str, Any]  # the proportion of rivals under which a plan works, averaged by person


def checks_of(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, rivals: Rivals, reach: float | None
) -> Checks:
    """Check the recourse plans or, if there is no threshold, the best plans."""
    if reach is None:
        to_check = plans["plan"][plans["plan"].map(len) > 0]
        needs_plan = np.ones(len(to_check), bool)
    else:  # this includes those who are already approved, who have the empty plan
        to_check = plans["cheapest plan"][plans["probability"] > 0]
        needs_plan = (plans["verdict"][to_check.index] == HAS_RECOURSE).to_numpy()
    followed = to_check[needs_plan]

    outcomes = {}  # for each check, whether it holds for each person to whom it applies
    if len(followed) and mdp.people is not None and len(mdp.people):
        followers = people.loc[followed.index]
        outcomes["leaves the range of the data"] = _leaves_the_data(mdp, followers, followed)

    by_person = pd.DataFrame(index=to_check.index)
    times_worked = np.zeros(len(followed))
    times_judged = np.zeros(len(followed))
    for name, rival in rivals.items():
        if reach is None:
            works = gains_under(name, rival, mdp, people, followed)
            is_judged = np.ones(len(followed), bool)
            outcomes[f"still works under {name}"] = works
        else:
            approved_today, approved_after = approvals(name, rival, mdp, people, to_check, reach)
            works = approved_after[needs_plan]
            # A plan gets no credit for someone whom the rival approves as they are.
            is_judged = ~approved_today[needs_plan]
            by_person[f"past under {name}"] = approved_today
            outcomes[f"already past under {name}"] = ~is_judged
            outcomes[f"still works under {name}"] = works[is_judged]
            outcomes[f"newly refused under {name}"] = ~approved_today[~needs_plan]
        by_person[f"works under {name}"] = pd.Series(works, followed.index)
        times_worked += works & is_judged
        times_judged += is_judged

    rows = {}
    for check, holds in outcomes.items():
        rows[check] = {"plans": holds.sum(), "of": len(holds), **interval(holds).columns("share")}
    was_judged = times_judged > 0
    success_rates = times_worked[was_judged] / times_judged[was_judged]
    pooled = {
        **interval(success_rates).clipped(0, 1).columns("share"),
        "people": len(success_rates),
        "models": list(rivals),
    }
    return Checks(table_of(rows, "check"), by_person.astype("boolean"), pooled)


def _leaves_the_data(mdp: MDP, people: pd.DataFrame, plans: pd.Series) -> Mask:
    """Whose plan moves some column out of its range, or its set of levels, in the MDP's table."""
    before = mdp.observe(mdp.start(people))
    after = apply(mdp, people, plans)
    population = mdp.observe(mdp.start(mdp.people))
    leaves = np.zeros(len(people), bool)
    for name, seen in population.items():
        is_changed = row_keys(before[[name]]) != row_keys(after[[name]])
        if not is_changed.any():
            continue
        if seen.dtype.kind in _ORDERED_KINDS:
            is_inside = after[name].between(seen.min(), seen.max())
        else:
            is_inside = as_category(after[name]).isin(as_category(seen))
        leaves |= is_changed & ~is_inside.to_numpy(bool, na_value=False)
    return leaves
