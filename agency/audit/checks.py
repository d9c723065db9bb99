"""Whether the plans that people would follow can be trusted, with every try succeeding."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from agency._util.keys import Array, as_category, row_keys
from agency.advice.replay import apply
from agency.advice.summary import Interval, interval
from agency.audit.rivals import Rivals, approvals, gains_under
from agency.audit.tables import VERDICTS, table_of
from agency.mdp import MDP


class Checks(NamedTuple):
    table: pd.DataFrame  # a row for each check
    works: pd.DataFrame  # a row for each person who has a plan or is past; columns for each rival
    pooled: dict[str, float]  # the share of rivals under which a plan works, as a mean over people


def checks_of(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, rivals: Rivals, reach: float | None
) -> Checks:
    column = "plan" if reach is None else "cheapest plan"
    plans = plans[plans[column].map(len) > 0 if reach is None else plans["probability"] > 0]
    follows = (plans["verdict"] == VERDICTS[1]).to_numpy() if reach is not None else slice(None)
    people, passes, works = people.loc[plans.index], {}, pd.DataFrame(index=plans.index)
    followers, followed = people[follows], plans[column][follows]
    if len(followers) and mdp.people is not None and len(mdp.people):
        passes["leaves the range of the data"] = _leaves_the_data(mdp, followers, followed)
    worked, judged = np.zeros((2, len(followers)))
    for name, rival in rivals.items():
        if reach is None:
            past = gains_under(rival, followers, followed)
            already = np.zeros_like(past)
        else:  # a plan gets no credit for someone whom the rival approves as they are
            today, after = approvals(rival, mdp, people, plans, reach)
            already, past, works[f"past under {name}"] = today[follows], after[follows], today
            passes[f"already past under {name}"] = already
        passes[f"still works under {name}"] = past[~already]
        if reach is not None:
            passes[f"newly refused under {name}"] = ~np.delete(today, follows)
        works[f"works under {name}"] = pd.Series(past, followers.index)
        worked, judged = worked + (past & ~already), judged + ~already
    rows = {
        name: {"plans": flags.sum(), "of": len(flags)} | interval(flags).columns("share")
        for name, flags in passes.items()
    }
    shares = worked[judged > 0] / judged[judged > 0]
    pooled = Interval(*np.clip(interval(shares), 0, 1)).columns("share")
    pooled |= {"people": len(shares), "models": len(rivals)}
    return Checks(table_of(rows, "check"), works.astype("boolean"), pooled)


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
