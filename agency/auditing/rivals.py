"""The second models on which an audit tries its plans, and whom each of them approves.

The code calls each entry of the argument `models` a *rival* of the audited model.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.arrays import Mask
from agency._util.checks import is_number
from agency.advice.replay import apply, assess
from agency.auditing.scales import check_direction, check_threshold
from agency.engine.answers import sample_rows
from agency.engine.problem import outscores
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.models.classifiers import classifier_of
from agency.models.decisions import as_decision
from agency.models.fitted_columns import seen_columns


class Rival(NamedTuple):
    """A second model, as an MDP."""

    mdp: MDP
    threshold: float | None  # if it does not share the audited model's
    is_declared: bool  # the user made its MDP, and so has said whether higher is better


Rivals = dict[str, Rival]  # by name


def rival_of(name: str, given: Any, mdp: MDP, people: pd.DataFrame, reach: float | None) -> Rival:
    """Read one entry of `models`. `mdp` is the audited one."""
    is_pair = isinstance(given, tuple) and len(given) == 2
    model, threshold = given if is_pair else (given, None)
    if is_pair and (reach is None or not is_number(threshold)):
        raise ValueError(
            f"models[{name!r}]: in (model, threshold), the threshold is a number, and needs reach."
        )
    is_declared = isinstance(model, MDP)
    if not is_declared:
        model = _with_model(name, model, mdp, people) if len(people) else mdp
    if reach is not None and threshold is None and model.maximize != mdp.maximize:
        raise ValueError(
            f"models[{name!r}]: to share a threshold, each must have the same `maximize`. "
            "Pass (model, threshold), with the score at which that model approves."
        )
    # The whole audit shares one black box for this model, so that no query is made twice.
    return Rival(replace(model, decision=as_black_box(model.decision)), threshold, is_declared)


def _with_model(name: str, model: Any, mdp: MDP, people: pd.DataFrame) -> MDP:
    """The audited MDP with another model, which gets the audited columns that it takes.

    If both models are classifiers, it also gets the audited one's target.
    """
    audited = classifier_of(mdp.decision)
    is_classifier = np.size(getattr(model, "classes_", []))
    try:
        columns = seen_columns(model, mdp.observe(mdp.start(people)), None)
        target = audited.target if audited and is_classifier else None
        decision, _ = as_decision(model, target, mdp.maximize)
    except ValueError as error:
        raise ValueError(
            f"models[{name!r}]: a model gets the audited one's columns and target. If it needs "
            f"others, pass from_table(...) for it instead. {error}"
        ) from None
    return replace(mdp, decision=decision, observe=lambda states: mdp.observe(states)[columns])


def gains_under(
    name: str, rival: Rival, audited: MDP, people: pd.DataFrame, plans: pd.Series
) -> Mask:
    """Whose plan improves their score under the rival too. `plans` are those of some `people`."""
    if not rival.is_declared:
        check_direction(name, rival.mdp, audited, people)
    scores = assess(rival.mdp, people.loc[plans.index], plans)
    utility_before = rival.mdp.sign * scores["before"].to_numpy()
    utility_after = rival.mdp.sign * scores["after"].to_numpy()
    return outscores(as_black_box(rival.mdp.decision), utility_after, utility_before)


def approvals(
    name: str, rival: Rival, audited: MDP, people: pd.DataFrame, plans: pd.Series, reach: float
) -> Mask:
    """Whom the rival approves, as (2, plans): as they are, and after their plan has succeeded."""
    mdp = rival.mdp
    planned_for = people.loc[plans.index]
    judged = assess(mdp, planned_for, plans, reach=rival.threshold)
    classifier = classifier_of(mdp.decision)
    if classifier and rival.threshold is None and len(plans):
        allowed_plans = [
            plan if is_allowed else ()
            for plan, is_allowed in zip(plans, judged["allowed"], strict=True)
        ]
        rows_before = apply(mdp, planned_for, [()] * len(plans))
        rows_after = apply(mdp, planned_for, allowed_plans)
        if classifier.has_own_rule([rows_before, rows_after, *sample_rows(mdp)]):
            before = classifier.predicts_target(rows_before) == mdp.maximize
            after = classifier.predicts_target(rows_after) == mdp.maximize
            return np.array([before, after & judged["allowed"]])
    if len(plans) and not rival.is_declared:
        check_direction(name, mdp, audited, people)
    if len(plans) and rival.threshold is None:
        check_threshold(name, mdp, audited, people, reach, is_declared=rival.is_declared)
    threshold = reach if rival.threshold is None else rival.threshold
    scores = judged[["before", "after"]].to_numpy().T
    return mdp.sign * (scores - threshold) > 0
