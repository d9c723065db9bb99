"""What a model rewards over a population: who can gain, by which actions, and how reliably."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from agency._checks import check_count, checked_table, unknown
from agency._keys import mix, row_keys
from agency.audit._report import Report
from agency.audit._tables import (
    VERDICTS,
    actions_table,
    advice_table,
    checks_table,
    gain_of,
    gains_table,
    groups_table,
    sign,
    verdicts_table,
)
from agency.evaluate import advise, compare
from agency.mdp import MDP, check_mdp
from agency.policies.greedy import Greedy
from agency.policies.lime import Lime
from agency.policy import Policy
from agency.table._models import rival_decision

__all__ = ["audit"]

_MOST_GROUPS = 50


def audit(
    mdp: MDP,
    people: pd.DataFrame,
    budget: float,
    *,
    by: Any = None,
    reach: float | None = None,
    models: Mapping[str, Any] | None = None,
    policy: Policy | None = None,
    lime_people: int = 100,
    seed: int = 0,
    n_jobs: int = 1,
) -> Report:
    """Plan for everyone, and summarise. A gain is a change in score in the wanted direction.

    `by` names one or more columns of `people` to compare groups by; the model need not see them.
    `reach` is the score to get past. `models` names other models, or their MDPs, to try the plans
    on. LIME is slow, so it advises a sample of `lime_people`, and only if it is installed.

    >>> from agency.studies import toys
    >>> people = pd.DataFrame({"x": [-4.0, 0, 1]})
    >>> report = audit(toys.line(), people, budget=4, reach=6, lime_people=0)
    >>> report.verdicts["people"].tolist()
    [0, 2, 1, 0]
    """
    check_mdp(mdp)
    check_count("lime_people", lime_people, least=0)
    if not isinstance(models, Mapping | None):
        raise TypeError("models must map names to models, as in {'retrained': model}.")
    labels, people = checked_table(people).index, people.reset_index(drop=True)
    groups = _group_names(people, by)
    rivals = {name: _rival(mdp, model, people) for name, model in (models or {}).items()}
    if reach is not None and any(rival.maximize != mdp.maximize for rival in rivals.values()):
        raise ValueError("models: to share a threshold, each must have the same `maximize`.")
    options: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs}
    cheapest = (
        None
        if reach is None
        else advise(mdp, people, budget, reach=reach, policy=policy, **options)
    )
    results = compare(mdp, people, {"best": policy}, _budgets(mdp, budget), plans=True, **options)
    results["gain"] = gain_of(mdp, results)
    best = results[results["budget"] == budget].reset_index(drop=True)

    plans = best[["before", "after", "gain", "plan", "cost", "proven"]].copy()
    if cheapest is not None:
        already = cheapest["reached"] & (sign(mdp) * (cheapest["before"] - reach) > 0)
        verdict = np.select(
            [already, cheapest["reached"], cheapest["proven"]], VERDICTS[:3], VERDICTS[3]
        )
        plans["verdict"] = pd.Categorical(verdict, VERDICTS)
        plans[["cheapest plan", "cheapest cost", "probability"]] = cheapest[
            ["plan", "cost", "probability"]
        ]
    tables = {"gains": gains_table(results), "actions": actions_table(mdp, people, plans, budget)}
    if len(people):
        draws = mix(seed, row_keys(mdp.observe(mdp.start(people))))
        sampled = np.argsort(draws, kind="stable")[:lime_people]
        local = {"greedy": advise(mdp, people, budget, policy=Greedy(), **options)}
        if lime_people and mdp.people is not None and find_spec("lime"):
            local["LIME"] = advise(mdp, people.take(sampled), budget, policy=Lime(), **options)
        tables["advice"] = advice_table(mdp, plans, local)
        tables["checks"] = checks_table(mdp, people, plans, rivals, reach)
        if reach is not None:
            tables["verdicts"] = verdicts_table(plans)
        if groups is not None:
            tables["groups"] = groups_table(plans, groups)
    return Report(
        budget=budget, reach=reach, maximize=mdp.maximize, plans=plans.set_axis(labels), **tables
    )


def _budgets(mdp: MDP, budget: float) -> list[float]:
    """Up to ten, in multiples of the cheapest action. `compare` refuses a bad budget."""
    cheapest = min(mdp.costs.get(name, 1) for name in mdp.actions)
    if not isinstance(budget, int | float | np.number) or not cheapest < budget < np.inf:
        return [budget]
    step = cheapest * np.ceil(budget / cheapest / 10)
    return [*np.arange(step, budget - step / 1e6, step).round(12).tolist(), budget]


def _group_names(people: pd.DataFrame, by: Any) -> pd.Series | None:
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


def _rival(mdp: MDP, model: Any, people: pd.DataFrame) -> MDP:
    if isinstance(model, MDP):
        return model
    if not len(people):
        return mdp
    return replace(
        mdp, decision=rival_decision(model, mdp.decision, mdp.observe(mdp.start(people.head(1))))
    )
