"""The other models on which an audit tries its plans, and whom each of them approves."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agency._util.checks import is_number
from agency._util.keys import Array
from agency.advice.replay import apply, assess
from agency.engine.answers import sample_rows
from agency.engine.problem import outscores
from agency.mdp import MDP
from agency.models.black_box import as_black_box
from agency.models.classifiers import classifier_of
from agency.models.decisions import as_decision
from agency.models.fitted_columns import seen_columns

_OWN_THRESHOLD = "Pass (model, threshold), with the score at which that model approves."


class Rival(NamedTuple):
    mdp: MDP
    threshold: float | None  # if it does not share the audited model's


Rivals = dict[str, Rival]  # by name


def rival_of(mdp: MDP, given: Any, people: pd.DataFrame, reach: float | None) -> Rival:
    model, threshold = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    if model is not given and (reach is None or not is_number(threshold)):
        raise ValueError(
            "models: in (model, threshold), the threshold is a number, and needs reach."
        )
    if not isinstance(model, MDP):
        model = _with_model(mdp, model, people) if len(people) else mdp
    if reach is not None and threshold is None and model.maximize != mdp.maximize:
        raise ValueError(
            f"models: to share a threshold, each must have the same `maximize`. {_OWN_THRESHOLD}"
        )
    return Rival(model, threshold)


def _with_model(mdp: MDP, model: Any, people: pd.DataFrame) -> MDP:
    """The model gets those of the audited columns that it takes, and the audited target."""
    audited, is_classifier = classifier_of(mdp.decision), np.size(getattr(model, "classes_", []))
    try:
        columns = seen_columns(model, mdp.observe(mdp.start(people)), None)
        decision, _ = as_decision(model, audited.target if audited and is_classifier else None)
    except ValueError as error:
        raise ValueError(
            "models: a model gets the audited one's columns and target. If it needs others, "
            f"pass from_table(...) for it instead. {error}"
        ) from None
    return replace(mdp, decision=decision, observe=lambda states: mdp.observe(states)[columns])


def gains_under(rival: Rival, people: pd.DataFrame, plans: pd.Series) -> Array:
    box = as_black_box(rival.mdp.decision)
    found = assess(replace(rival.mdp, decision=box), people, plans)
    return outscores(box, *rival.mdp.sign * found[["after", "before"]].to_numpy().T)


def approvals(
    rival: Rival, audited: MDP, people: pd.DataFrame, plans: pd.DataFrame, reach: float
) -> Array:
    """Whom the rival approves, as (2, people): as they are, and after their cheapest plan."""
    (mdp, threshold), ways = rival, plans["cheapest plan"]
    found = assess(mdp, people, ways, reach=threshold)
    scores = found[["before", "after"]].to_numpy().T
    if threshold is None and len(people):
        if classifier := classifier_of(mdp.decision):
            taken = [way if may else () for way, may in zip(ways, found["allowed"], strict=True)]
            rows = [apply(mdp, people, own) for own in ([()] * len(people), taken)]
            if classifier.has_own_rule([*rows, *sample_rows(mdp)]):
                before, after = (classifier.predicts_target(own) == mdp.maximize for own in rows)
                return np.array([before, after & found["allowed"]])
        _check_scale(audited, plans["before"].to_numpy(), mdp, scores[~np.isnan(scores)], reach)
    return mdp.sign * (scores - (reach if threshold is None else threshold)) > 0


def _check_scale(audited: MDP, own: Array, rival: MDP, theirs: Array, reach: float) -> None:
    if _gives_probabilities(rival, theirs):
        is_shared = _gives_probabilities(audited, np.array(reach))
    else:
        is_shared = not _gives_probabilities(audited, np.append(own, reach))
    if not is_shared:
        raise ValueError(
            "models: of the audited model and another, one gives probabilities and the other does "
            f"not, so they cannot share a threshold. {_OWN_THRESHOLD}"
        )


def _gives_probabilities(mdp: MDP, scores: Array) -> bool:
    classifier = classifier_of(mdp.decision)
    return classifier.gives_probability if classifier else 0 <= scores.min() <= scores.max() <= 1
