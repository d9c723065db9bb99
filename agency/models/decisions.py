"""An estimator, a torch module or a function, as a decision function over named columns."""

import copy
from collections.abc import Callable
from functools import partial
from inspect import ismethod
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array
from agency._util.columns import Column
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
from agency.models.outputs import check_probabilities, target_output
from agency.models.remote import Service
from agency.models.scores import Decision
from agency.models.wrappers import parts

_PROBABILITY = "model.predict_proba(rows[columns].to_numpy())[:, position]"
_SEVERAL = (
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
        model = _without_method(model)
    labels = _labels(model)
    if labels:
        if target not in labels:
            raise ValueError(f"target must be one of the model's labels {labels}, not {target!r}.")
        if not _scores_each_label(model):
            cure = _function_cure(f"model.predict(rows[columns]) == {target!r}")
            raise ValueError(
                "This classifier gives no score for each label. Wrap it in CalibratedClassifierCV "
                f"or, to go by its labels alone, {cure}"
            )
        return Classifier(model, labels, target, maximize), None
    if hasattr(model, "predict_proba"):
        cure = _function_cure(_PROBABILITY)
        raise ValueError(f"This classifier has no classes_. Fit it first, or {cure}")
    if is_network(model):
        network = _Network(model, target)
        return network.score, network.gradient
    if library_of(model) or (target is not None and hasattr(model, "predict")):
        return partial(_predicted_score, model, model.predict, target), None
    if target is not None and _method_name(model) == "predict_proba":
        return partial(_predicted_score, model.__self__, model, target), None
    hint = _SEVERAL if isinstance(model, list | tuple | dict) else ""
    if target is not None:
        raise ValueError(
            hint
            or "target is for classifiers; this model gives its score directly. Pass the "
            "classifier itself, or else leave out target and return one score a row."
        )
    decision = getattr(model, "predict", model)
    if not callable(decision):
        cure = _function_cure("model.predict(rows[columns])")
        raise TypeError(
            hint or f"The model is a {type(model).__name__}, not a fitted estimator; {cure}"
        )
    return decision, None


def _function_cure(score: str) -> str:
    return (
        "pass a function from a DataFrame to one score a row, such as "
        f"`lambda rows: {score}`, and leave out target."
    )


def _method_name(model: Any) -> str | None:
    return model.__name__ if ismethod(model) else None


def _without_method(model: Any) -> Any:
    """The estimator, in place of the method by which we would score it anyway."""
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


def description(decision: Any) -> str:
    """What kind of model this is. Settings and addresses are left out: they may be secret."""
    model = unboxed(decision)
    if isinstance(model, Classifier):
        score = "probability" if model.gives_probability else "margin"
        return f"{description(model.model)}, scoring the {score} of {model.target!r}"
    if isinstance(model, partial):
        return description(model.args[0] if model.func is _predicted_score else model.func)
    model = getattr(model, "__self__", model)
    if isinstance(model, Service):
        return "a scoring service"
    if hasattr(model, "named_steps"):
        return f"a Pipeline that ends in {description(model.steps[-1][1])}"
    if hasattr(model, "__name__"):
        return f"the function {model.__name__}"
    return type(model._module if isinstance(model, _Network) else model).__name__


def _labels(model: Any) -> list[Any]:
    """A classifier's labels. A CatBoost regressor has the attribute too, but empty."""
    labels = getattr(model, "classes_", None)
    if isinstance(labels, list) and any(isinstance(own, np.ndarray) for own in labels):
        cure = _function_cure("model.predict_proba(rows[columns])[output][:, position]")
        raise ValueError(f"This classifier has {len(labels)} outputs; {cure}")
    return [] if labels is None else np.asarray(labels).tolist()


def _scores_each_label(model: Any) -> bool:
    shapes = [getattr(part.model, "decision_function_shape", None) for part in parts(model)]
    by_pairs = len(_labels(model)) > 2 and "ovo" in shapes  # one against one
    return hasattr(model, "predict_proba") or (hasattr(model, "decision_function") and not by_pairs)


def _predicted_score(model: Any, predict: Decision, target: Any, rows: pd.DataFrame) -> Array:
    try:
        outputs = np.asarray(predict(library_input(model, rows)))
    except Exception:
        check_takes_tables(predict, rows, f"{{}}[:, {target}]")
        raise
    scores = target_output(outputs, target, len(rows))
    if target is not None and not is_regressor(model):
        check_probabilities(outputs, len(rows), _predict_cure(model, predict, target))
    return scores


def _predict_cure(model: Any, predict: Decision, target: Any) -> str:
    method = _method_name(predict) or "predict"
    outputs = f"np.asarray(model.{method}({library_input_code(model)}))"
    return (
        f"Leave out target, and pass `lambda rows: scipy.special.softmax({outputs}, axis=1)"
        f"[:, {target}]`. If each output stands alone, as in a regression, pass "
        f"`lambda rows: {outputs}[:, {target}]`."
    )


def _network_cure(target: Any) -> str:
    return (
        "Pass `torch.nn.Sequential(model, torch.nn.Softmax(dim=-1))`. If each output stands alone, "
        "as in a regression, leave out target and pass a module that returns only that one, or "
        "`lambda rows: model.eval()(torch.tensor(rows[columns].to_numpy(float))"
        f".to(next(model.parameters())))[:, {target}].tolist()`."
    )


class _Network:
    """A copy of a torch module in evaluation mode. It is given one tensor (rows, columns)."""

    def __init__(self, module: Any, target: Any) -> None:
        import torch

        # Pruning and weight_norm keep computed tensors, which refuse to be copied until detached.
        kept = (value for layer in module.modules() for value in vars(layer).values())
        computed = (value for value in filter(torch.is_tensor, kept) if not value.is_leaf)
        copies = {id(value): value.detach().clone() for value in computed}
        self._module, self._target = copy.deepcopy(module, copies).eval(), target

    def _tensor(self, rows: pd.DataFrame) -> Any:
        import torch

        columns = []
        for name, values in rows.items():
            column = Column(values)
            if not (column.is_number or column.is_category or values.dtype.kind == "b"):
                raise ValueError(
                    f"A torch module takes numbers, but column {name!r} is {values.dtype}. "
                    "Make it a category, which is passed as its codes."
                )
            columns.append(column.encode(values))
        weights = next(self._module.parameters(), torch.zeros(1))
        return torch.as_tensor(np.column_stack(columns)).to(weights)

    def score(self, rows: pd.DataFrame) -> Array:
        import torch

        with torch.no_grad():
            outputs = self._module(self._tensor(rows)).cpu().numpy()
        scores = target_output(outputs, self._target, len(rows))
        if self._target is not None:
            check_probabilities(outputs, len(rows), _network_cure(self._target))
        return scores

    def gradient(self, rows: pd.DataFrame) -> Array:
        import torch

        with torch.enable_grad():
            inputs = self._tensor(rows).requires_grad_()
            scores = target_output(self._module(inputs), self._target, len(rows))
            return torch.autograd.grad(scores.sum(), inputs)[0].cpu().numpy()
