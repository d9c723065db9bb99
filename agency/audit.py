"""What a model rewards over a population: who can gain, by which actions, and how reliably."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from agency._checks import check_count, checked_table, unknown
from agency._engine.problem import Policy, beats
from agency._keys import Array, mix, row_keys
from agency._report import Report
from agency.evaluate import advise, compare, replay
from agency.mdp import MDP, check_mdp
from agency.policies.baselines import Greedy
from agency.policies.lime import Lime
from agency.summary import interval, share
from agency.table._models import rival_decision

_MOST_GROUPS = 50
_VERDICTS = ["already past", "can get past", "no way, proven", "none found, unproven"]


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
    results["gain"] = _gain(mdp, results)
    best = results[results["budget"] == budget].reset_index(drop=True)

    plans = best[["before", "after", "gain", "plan", "cost", "proven"]].copy()
    if cheapest is not None:
        already = cheapest["reached"] & (_sign(mdp) * (cheapest["before"] - reach) > 0)
        verdict = np.select(
            [already, cheapest["reached"], cheapest["proven"]], _VERDICTS[:3], _VERDICTS[3]
        )
        plans["verdict"] = pd.Categorical(verdict, _VERDICTS)
        plans[["cheapest plan", "cheapest cost", "probability"]] = cheapest[
            ["plan", "cost", "probability"]
        ]
    tables = {"gains": _gains(results), "actions": _actions(mdp, people, plans)}
    if len(people):
        draws = mix(seed, row_keys(mdp.observe(mdp.start(people))))
        sampled = np.argsort(draws, kind="stable")[:lime_people]
        local = {"greedy": advise(mdp, people, budget, policy=Greedy(), **options)}
        if lime_people and mdp.people is not None and find_spec("lime"):
            local["LIME"] = advise(mdp, people.take(sampled), budget, policy=Lime(), **options)
        tables["advice"] = _advice(mdp, plans, local)
        tables["checks"] = _checks(mdp, people, plans, rivals, reach)
        if reach is not None:
            tables["verdicts"] = _verdicts(plans)
        if groups is not None:
            tables["groups"] = _groups(plans, groups)
    return Report(
        budget=budget, reach=reach, maximize=mdp.maximize, plans=plans.set_axis(labels), **tables
    )


def _sign(mdp: MDP) -> int:
    return 1 if mdp.maximize else -1


def _gain(mdp: MDP, advice: pd.DataFrame) -> pd.Series:
    return _sign(mdp) * (advice["after"] - advice["before"]) + 0.0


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
    if not all(map(pd.api.types.is_hashable, columns)):
        raise TypeError("by takes column names. Add the groups with people.assign(...) first.")
    if strangers := [name for name in columns if name not in people]:
        raise ValueError(f"by names an {unknown('column', strangers[0], people)}")
    cells = people[columns].astype(object).where(people[columns].notna(), "(missing)")
    names = pd.Series([", ".join(map(str, row)) for row in cells.to_numpy()], dtype=object)
    if names.nunique() > _MOST_GROUPS:
        raise ValueError(
            f"by={by!r} makes {names.nunique()} groups; the limit is {_MOST_GROUPS}. "
            "Bin it into a new column with pd.cut."
        )
    return names.rename(", ".join(map(str, columns)))


def _rival(mdp: MDP, model: Any, people: pd.DataFrame) -> MDP:
    if isinstance(model, MDP):
        return model
    if not len(people):
        return mdp
    return replace(
        mdp, decision=rival_decision(model, mdp.decision, mdp.observe(mdp.start(people.head(1))))
    )


def _gains(results: pd.DataFrame) -> pd.DataFrame:
    rows = {
        budget: interval(group["gain"]).columns("gain")
        | {"can gain": (group["gain"] > 0).mean(), "proven": group["proven"].mean()}
        for budget, group in results.groupby("budget")
    }
    return _table(rows, "budget")


def _verdicts(plans: pd.DataFrame) -> pd.DataFrame:
    given = {name: plans["verdict"] == name for name in _VERDICTS}
    return _table(
        {
            name: {"people": who.sum()} | interval(who).columns("share")
            for name, who in given.items()
        },
        "verdict",
    )


def _actions(mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """An action that only loses to a better one is in no plan, but the model still rewards it."""
    rows, before = {}, _sign(mdp) * plans["before"].to_numpy()
    changes = _sign(mdp) * Greedy().predicted_changes(mdp, people)
    for name in mdp.actions:
        uses = np.array([plan.count(name) for plan in plans["plan"]])
        helps = beats(before + changes[name].to_numpy(), before)
        planned = any(
            name in plan for column in plans.filter(like="plan") for plan in plans[column]
        )
        rows[name] = {
            "first": interval([plan[:1] == (name,) for plan in plans["plan"]]).mean,
            **interval(uses > 0).columns("in plan"),
            "uses": interval(uses).mean,
            "helps alone": interval(helps).mean,
            "never": not (planned or helps.any()),
        }
    return _table(rows, "action").sort_values("in plan", ascending=False, kind="stable")


def _groups(plans: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """Each gap is to the largest group. Getting past is counted among those not past already."""
    measures = {"gain": plans["gain"]}
    if "verdict" in plans:
        short = plans["verdict"][plans["verdict"] != _VERDICTS[0]]
        measures["can get past"] = short == _VERDICTS[1]
    sizes, rows = names.value_counts().sort_index().sort_values(ascending=False, kind="stable"), {}
    for name, size in sizes.items():
        rows[name] = {"people": size, "before": plans["before"][names == name].mean()}
        for measure, values in measures.items():
            own, largest = (
                values[names[values.index] == group] for group in (name, sizes.index[0])
            )
            gap = interval(own).minus(interval(largest)).columns(f"{measure} gap")
            rows[name] |= {"not past yet": len(own)} if measure != "gain" else {}
            rows[name] |= interval(own).columns(measure) | (
                dict.fromkeys(gap, np.nan) if name == sizes.index[0] else gap
            )
    return _table(rows, str(names.name))


def _advice(mdp: MDP, plans: pd.DataFrame, local: dict[str, pd.DataFrame]) -> pd.DataFrame:
    rows = {}
    for name, advice in local.items():
        gain, best = _gain(mdp, advice), plans["gain"][advice.index]
        rows[name] = {
            "people": len(advice),
            **interval(best - gain).columns("loss"),
            **share(gain, best).columns("share of gain"),
            "worse off": beats(
                _sign(mdp) * advice["before"].to_numpy(), _sign(mdp) * advice["after"].to_numpy()
            ).mean(),
        }
    return _table(rows, "advice")


def _checks(
    mdp: MDP, people: pd.DataFrame, plans: pd.DataFrame, rivals: dict[str, MDP], reach: float | None
) -> pd.DataFrame:
    """On the plans that people would follow, with every try succeeding."""
    followed = (
        plans["plan"] if reach is None else plans["cheapest plan"][plans["verdict"] == _VERDICTS[1]]
    )
    followed = followed[followed.map(len) > 0]
    passes: dict[str, Array] = {}
    if len(followed):
        people = people.loc[followed.index]
        graph, path, _ = replay(mdp, people, followed.tolist())
        if mdp.people is not None and len(mdp.people):
            data = mdp.observe(mdp.start(mdp.people))
            first = graph.observe(path[:, 0])
            last = graph.observe(path[:, -1])
            leaves = np.zeros(len(people), bool)
            for name, values in data.items():
                if (changed := row_keys(first[[name]]) != row_keys(last[[name]])).any():
                    ranged = values.dtype.kind in "iufmM"
                    inside = (
                        last[name].between(values.min(), values.max())
                        if ranged
                        else last[name].isin(values)
                    )
                    leaves |= changed & ~inside.to_numpy(bool, na_value=False)
            passes["leaves the range of the data"] = leaves
        for name, rival in rivals.items():
            graph, path, _ = replay(rival, people, followed.tolist())
            before, after = graph.scores(path[:, [0, -1]].ravel()).reshape(-1, 2).T
            passes[f"still works under {name}"] = (
                _sign(rival) * (after - (before if reach is None else reach)) > 0
            )
    rows = {
        name: {"plans": flags.sum(), "of": len(flags)} | interval(flags).columns("share")
        for name, flags in passes.items()
    }
    return _table(rows, "check")


def _table(rows: Mapping[Any, Mapping[str, Any]], name: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name=name))
