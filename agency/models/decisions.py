"""Turns what a user passes as a model into a decision function, which maps rows to scores.

The model may be a classifier, a regressor, a torch module, one of their methods, or a function. If
it cannot be used, the error includes a *cure*: the code to pass in its place.
"""

from collections.abc import Callable
from functools import partial
from inspect import ismethod
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Scores
from agency.models.arrays import check_takes_tables
from agency.models.black_box import unboxed
from agency.models.classifiers import Classifier
from agency.models.deciding import check_score
from agency.models.libraries import (
    is_network,
    is_regressor,
    library_input,
    library_input_code,
    library_of,
)
from agency.models.networks import Network
from agency.models.outputs import check_probabilities, target_output
from agency.models.remote import Service
from agency.models.scores import Decision
from agency.models.wrappers import parts

_SEVERAL_MODELS = (
    "Pass one model. For plans that several models must accept, pass a function that scores a row "
    'by their vote: see "Advice that outlasts the model" in docs/modelling.md. To try plans on '
    "other models, pass audit(models=)."
)


def as_decision(
    model: Any, target: Any, maximize: bool = True
) -> tuple[Decision, Callable[[pd.DataFrame], Array] | None]:
    """The model's decision function, and its gradient if it has one."""
    if pd.api.types.is_list_like(target):
        raise TypeError(f"target is the one label that is scored, not a {type(target).__name__}.")
    check_score(model)
    if target is not None:
        model = _estimator_for_method(model)
    labels = _labels(model)
    if labels:
        _check_classifier(model, labels, target)
        return Classifier(model, labels, target, maximize), None
    if hasattr(model, "predict_proba"):
        cure = _function_cure("model.predict_proba(rows[columns].to_numpy())[:, position]")
        raise ValueError(f"This classifier has no classes_. Fit it first, or {cure}")
    if is_network(model):
        network = Network(model, target)
        return network.score, network.gradient
    if library_of(model) or (target is not None and hasattr(model, "predict")):
        return partial(_predicted_score, model, model.predict, target), None
    if target is not None and _method_name(model) == "predict_proba":
        return partial(_predicted_score, model.__self__, model, target), None
    return _direct_score(model, target), None


def description(decision: Any) -> str:
    """What kind of model this is. Settings and addresses are left out, since they may be secret."""
    model = unboxed(decision)
    if isinstance(model, Classifier):
        score = "probability" if model.gives_probability else "margin"
        return f"{description(model.model)}, scoring the {score} of {model.target!r}"
    if isinstance(model, partial):
        return description(model.args[0] if model.func is _predicted_score else model.func)
    model = getattr(model, "__self__", model)
    if isinstance(model, Service):
        return "a scoring service"
    if isinstance(model, Network):
        return type(model.module).__name__
    if hasattr(model, "named_steps"):
        _, last_step = model.steps[-1]
        return f"a Pipeline that ends in {description(last_step)}"
    if hasattr(model, "__name__"):
        return f"the function “{model.__name__}”"
    return type(model).__name__


def _method_name(model: Any) -> str | None:
    return model.__name__ if ismethod(model) else None


def _estimator_for_method(model: Any) -> Any:
    """The estimator, if `model` is the method by which we would score it anyway. Else `model`."""
    name = _method_name(model)
    if name is None:
        return model
    estimator = model.__self__
    if not _labels(estimator):
        is_usual = name == "predict" and not hasattr(estimator, "predict_proba")
    elif hasattr(estimator, "predict_proba"):
        is_usual = name == "predict_proba"
    else:
        is_usual = name == "decision_function"
    return estimator if is_usual else model


def _labels(model: Any) -> list[Any]:
    """A classifier's labels, or none. A CatBoost regressor has the attribute too, but empty."""
    labels = getattr(model, "classes_", None)
    if isinstance(labels, list) and any(isinstance(entry, np.ndarray) for entry in labels):
        cure = _function_cure("model.predict_proba(rows[columns])[output][:, position]")
        raise ValueError(f"This classifier has {len(labels)} outputs; {cure}")
    return [] if labels is None else np.asarray(labels).tolist()


def _check_classifier(model: Any, labels: list[Any], target: Any) -> None:
    """Raise an error unless the classifier has a score for the label `target`."""
    if target not in labels:
        raise ValueError(f"target must be one of the model's labels {labels}, not {target!r}.")
    shapes = [getattr(part.model, "decision_function_shape", None) for part in parts(model)]
    scores_pairs = len(labels) > 2 and "ovo" in shapes  # one against one
    has_margins = hasattr(model, "decision_function") and not scores_pairs
    if not (hasattr(model, "predict_proba") or has_margins):
        cure = _function_cure(f"model.predict(rows[columns]) == {target!r}")
        raise ValueError(
            "This classifier gives no score for each label. Wrap it in CalibratedClassifierCV "
            f"or, to go by its labels alone, {cure}"
        )


def _direct_score(model: Any, target: Any) -> Decision:
    """The model's `predict`, or else the model itself as a function."""
    is_several = isinstance(model, list | tuple | dict)
    if target is not None:
        if is_several:
            raise ValueError(_SEVERAL_MODELS)
        raise ValueError(
            "target is for classifiers; this model gives its score directly. Pass the "
            "classifier itself, or else leave out target and return one score a row."
        )
    decision = getattr(model, "predict", model)
    if callable(decision):
        return decision
    if is_several:
        raise TypeError(_SEVERAL_MODELS)
    cure = _function_cure("model.predict(rows[columns])")
    raise TypeError(f"The model is a {type(model).__name__}, not a fitted estimator; {cure}")


def _predicted_score(model: Any, predict: Decision, target: Any, rows: pd.DataFrame) -> Scores:
    """The output of `predict` at the position `target`, or its only output."""
    try:
        outputs = np.asarray(predict(library_input(model, rows)))
    except Exception:
        check_takes_tables(predict, rows, f"{{}}[:, {target}]")
        raise
    scores = target_output(outputs, target, len(rows))
    if target is not None and not is_regressor(model):
        check_probabilities(outputs, len(rows), _softmax_cure(model, predict, target))
    return scores


def _function_cure(score_code: str) -> str:
    return (
        "pass a function from a DataFrame to one score a row, such as "
        f"`lambda rows: {score_code}`, and leave out target."
    )


def _softmax_cure(model: Any, predict: Decision, target: Any) -> str:
    method = _method_name(predict) or "predict"
    outputs = f"np.asarray(model.{method}({library_input_code(model)}))"
    return (
        f"Leave out target, and pass `lambda rows: scipy.special.softmax({outputs}, axis=1)"
        f"[:, {target}]`. If each output stands alone, as in a regression, pass "
        f"`lambda rows: {outputs}[:, {target}]`."
    )
