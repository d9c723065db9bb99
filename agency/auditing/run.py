"""What a model rewards over a population: who can gain, by which actions, and how reliably.

`audit` plans for everyone, and the other modules sum the plans up:

tables, actions, groups, checks   the tables, which `results` holds
rivals, scales                    the second models, and checks on how their scores are read
findings                          the sentences with which the report opens
report                            the page, from `report.html`, `pictures` and `formatting`
"""

import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.checks import check_count, checked_table, unknown
from agency._util.keys import mix, row_keys
from agency.advice.calls import advise
from agency.advice.pipeline import checked, result_tables
from agency.advice.proofs import as_ways_in, upheld, warn_if_undecided
from agency.auditing import tables
from agency.auditing.actions import actions_table
from agency.auditing.checks import checks_of
from agency.auditing.groups import group_names, groups_table, reference_name, without_table
from agency.auditing.report import Report
from agency.auditing.rivals import rival_of
from agency.engine.exact.monotone import monotone_amounts, why_unused
from agency.mdp import MDP, without_actions
from agency.models.black_box import as_black_box
from agency.models.classifiers import classifier_of
from agency.models.decisions import description
from agency.policies.base import Policy
from agency.policies.curves import Curves
from agency.policies.greedy import Greedy
from agency.policies.lime import Lime
from agency.table.rules import declarations

__all__ = ["audit"]

_RECOURSE = [
    "cheapest plan",
    "cheapest cost",
    "expected cost",
    "probability",
    "cheapest proven",
    "cheapest fallback",
]
_MOST_BUDGETS, _PLACES = 10, 12  # in the table of gains
_ROUND = np.array([1, 2, 5, 10])
_NEARLY = 1e-6  # of a step; a budget so near to the whole one is left out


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
    reference: Any = None,
    without: Sequence[str] = (),
    title: str = "Incentive audit",
    notes: str | Sequence[str] = (),
    model_name: str | None = None,
    date: datetime.date | str | None = None,
    cost_unit: str = "",
) -> Report:
    """Plan for everyone, and summarise. A gain is a change in score in the wanted direction.

    `by` names one or more columns of `people` to compare groups by; the model need not see them.
    Gaps are to the group `reference`, or else to the largest. `reach` is the score to get past,
    and with it the budget may be `math.inf`. `without` names actions that only game the score:
    the main findings are worked out again without them. `models` names other models, or their
    MDPs, to try the plans on; one on another scale is a pair, (model, threshold). LIME is slow, so
    it advises a sample of `lime_people`, and only if it is installed. `title`, `notes`,
    `model_name`, `date` (by default today) and `cost_unit`, such as "hours", go on the report.

    >>> import pandas as pd
    >>> import agency as ag
    >>> from agency.studies import toys
    >>> people = pd.DataFrame({"x": [-4.0, 0, 1]})
    >>> report = ag.audit(toys.line(), people, budget=4, reach=6, lime_people=0)
    >>> report.verdicts["people"].tolist()
    [0, 2, 1, 0]
    """
    checked(mdp, people, [policy], [budget], reach)
    check_count("lime_people", lime_people, least=0)
    if not isinstance(models, Mapping | None):
        raise TypeError("models must map names to models, as in {'retrained': model}.")
    labels, people = checked_table(people).index, people.reset_index(drop=True)
    if (groups := group_names(people, by)) is not None:
        reference = reference_name(groups, reference if len(people) else None)
    elif reference is not None:
        raise ValueError("reference names a group, so it needs by.")
    without = _texts(without)
    if strangers := [name for name in without if name not in mdp.actions]:
        raise ValueError(f"without names an {unknown('action', strangers[0], mdp.actions)}")
    mdp = replace(mdp, decision=as_black_box(mdp.decision))  # so that no row is paid for twice
    rivals = {
        name: rival_of(name, model, mdp, people, reach) for name, model in (models or {}).items()
    }
    options: dict[str, Any] = {"seed": seed, "n_jobs": n_jobs}
    plan = partial(result_tables, people=people, policies=[policy], **options)
    plans, results = _plans(mdp, plan, _budgets(mdp, budget), reach)
    limited = budget < math.inf
    found = {"gains": tables.gains(results if limited else results.head(0))}
    found["actions"] = actions_table(mdp, people, plans, budget)
    pooled: dict[str, Any] = {}
    if len(people):
        found["checks"], works, pooled = checks_of(mdp, people, plans, rivals, reach)
        if limited:
            local = _local_advice(mdp, people, budget, lime_people, **options)
            found["advice"] = tables.advice(mdp, plans, local)
        if groups is not None:
            found["groups"] = groups_table(plans, groups, reference, limited)
            plans["group"] = groups
        if reach is not None:
            found["verdicts"] = tables.verdicts(plans)
            found["amounts"] = tables.amounts(mdp, plans)
        examples = tables.examples(mdp, people, plans)
        found["examples"] = examples.set_axis(labels.to_flat_index().take(examples.index))
        if without:
            honest = without_actions(mdp, without)
            fewer, _ = _plans(honest, plan, [budget], reach)
            found["without"] = without_table(plans, fewer, groups, limited)
            plans = plans.join(fewer.filter(["verdict"]).add_suffix(" without"))
        plans = plans.join(works)
    about = {
        "title": title,
        "notes": _texts(notes),
        "model": model_name or description(mdp.decision),
        "inputs": list(mdp.observe(mdp.start(people.head(1)))) if len(people) else [],
        "date": date or datetime.date.today(),
        "seed": seed,
        "policy": policy and _settings(policy),
        "terms": tables.terms(mdp, people) if len(people) else pd.DataFrame(),
        "cost_unit": f" {cost_unit}".rstrip(),
        "pooled": pooled,
        "has_chance": mdp.outcomes > 1,
        **declarations(mdp),
        "monotone": monotone_amounts(mdp, reach) if not policy or policy.tries_to_prove else [],
        "why_unused": why_unused(mdp),
        "approved_by_predict": None if reach is None else _approved_by_predict(mdp, people),
        "left_out": without,
    }
    found["plans"] = plans.set_axis(labels)
    return Report(budget=budget, reach=reach, maximize=mdp.maximize, about=about, **found)


def _approved_by_predict(mdp: MDP, people: pd.DataFrame) -> Array | None:
    """Whom a classifier's own `predict` approves, which a threshold with a margin does not show."""
    classifier = classifier_of(mdp.decision)
    if classifier is None or not hasattr(classifier.model, "predict") or not len(people):
        return None
    return classifier.predicts_target(mdp.observe(mdp.states_of(people))) == mdp.maximize


def _settings(policy: Policy) -> str:
    """A function or an MDP among them is left out, since it may show a service's address."""
    plain = [f"{k}={v!r}" for k, v in vars(policy).items() if isinstance(v, Real | str)]
    return f"{type(policy).__name__}({', '.join(plain)})"


def _texts(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given if given is not None else [])


def _plans(
    mdp: MDP, plan: Callable[..., list[pd.DataFrame]], budgets: list[float], reach: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person's plans at the last budget, and their best plans at every budget.

    With no budget no score is the best, so the way past the threshold stands in for the best plan.
    """
    budget, unlimited = budgets[-1], budgets[-1] == math.inf
    if reach is not None or unlimited:
        [cheapest] = [results] = plan(mdp, budgets=[budget], reach=reach)
        warn_if_undecided(mdp, cheapest)
    if not unlimited:
        [results] = plan(mdp, budgets=budgets, reach=None)
    results = results.assign(gain=tables.gain_of(mdp, results))
    best = results[results["budget"] == budget].reset_index(drop=True)
    plans = best[["before", "after", "gain", "plan", "cost", "proven", "fallback"]].copy()
    if reach is not None:
        cheapest = upheld(mdp, cheapest, as_ways_in(mdp, results, reach))
        already = cheapest["reached"] & (mdp.sign * (cheapest["before"] - reach) > 0)
        cases = [already, cheapest["reached"], cheapest["proven"]]
        verdict = np.select(cases, tables.VERDICTS[:3], tables.VERDICTS[3])
        plans["verdict"] = pd.Categorical(verdict, tables.VERDICTS)
        plans[_RECOURSE] = cheapest[[name.removeprefix("cheapest ") for name in _RECOURSE]]
    return plans, results


def _local_advice(
    mdp: MDP, people: pd.DataFrame, budget: float, lime_people: int, **options: Any
) -> dict[str, pd.DataFrame]:
    local = {"greedy": advise(mdp, people, budget, policy=Greedy(), **options)}
    if lime_people and mdp.people is not None and find_spec("lime"):
        draws = mix(options["seed"], row_keys(mdp.observe(mdp.start(people))))
        sample = people.take(np.argsort(draws, kind="stable")[:lime_people])
        local["LIME"] = advise(mdp, sample, budget, policy=Lime(), **options)
    return local | {"curves": advise(mdp, people, budget, policy=Curves(), **options)}


def _budgets(mdp: MDP, budget: float) -> list[float]:
    """Up to ten, round or in multiples of the cheapest action."""
    cheapest = min(mdp.costs.get(name, 1) for name in mdp.actions)
    if not cheapest < budget < np.inf:
        return [budget]
    step = cheapest * np.ceil(budget / cheapest / _MOST_BUDGETS)
    if mdp.amounts:  # their units are small, so round budgets serve as well
        round_steps = _ROUND * 10 ** np.floor(np.log10(budget / _MOST_BUDGETS))
        step = round_steps[round_steps * (_MOST_BUDGETS + _NEARLY) >= budget][0]
    exact = step * np.arange(1, np.ceil(budget / step - _NEARLY))
    neat = exact.round(_PLACES)  # 0.3 for three of 0.1, but a third must not be rounded down
    return [*np.where(abs(neat - exact) <= np.spacing(exact), neat, exact).tolist(), budget]
