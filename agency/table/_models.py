"""An estimator, a torch module or a function, as a decision function over named columns."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agency._checks import unknown
from agency._columns import Column
from agency._keys import Array
from agency.blackbox import Decision
from agency.blackbox._box import unboxed


def seen_columns(model: Any, people: pd.DataFrame, features: Sequence[Any] | None) -> list[Any]:
    """The columns that the model sees, in the order that it was fitted on."""
    model = unboxed(model)
    model = getattr(model, "__self__", model)  # a method, such as decision_function
    # LightGBM reports names with underscores for spaces, and made-up names if it was given none.
    spelling = {str(name).replace(" ", "_"): name for name in people} | {n: n for n in people}
    fitted = [spelling.get(name, name) for name in getattr(model, "feature_names_in_", [])]
    if features is None:
        features = fitted if fitted and fitted[0] != "Column_0" else list(people)
    features = [features] if isinstance(features, str) else list(features)
    for name in features:
        if name not in people.columns:
            raise ValueError(f"The model needs an {unknown('column', name, people.columns)}")
    return fitted if set(fitted) == set(features) else features


def as_decision(model: Any, target: Any) -> tuple[Decision, Callable[[pd.DataFrame], Array] | None]:
    """The model's decision function, and its gradient if it has one."""
    if hasattr(model, "classes_"):
        labels = np.asarray(model.classes_).tolist()
        if target not in labels:
            raise ValueError(f"target must be one of the model's labels {labels}, not {target!r}.")
        if not hasattr(model, "predict_proba"):
            raise ValueError(
                "This classifier has no predict_proba. Pass a function that gives its score, "
                "such as model.decision_function, and leave out target."
            )
        return _Probability(model, target, labels.index(target)), None
    if hasattr(model, "predict_proba"):
        raise ValueError("This classifier has no classes_. Fit it first.")
    if target is not None:
        raise ValueError("target is for classifiers; this model gives its score directly.")
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        network = _Network(model)
        return network.score, network.gradient
    if not callable(decision := getattr(model, "predict", model)):
        raise TypeError(f"The model must be a fitted estimator or a function, not {model!r:.60}.")
    return decision, None


def rival_decision(model: Any, original: Decision, rows: pd.DataFrame) -> Decision:
    """Another model for the same `rows`. A classifier is scored on the original's target."""
    target = getattr(original, "target", None) if hasattr(model, "classes_") else None
    try:
        columns, (decision, _) = seen_columns(model, rows, None), as_decision(model, target)
    except ValueError as error:
        raise ValueError(
            "models: a model gets the audited one's columns and target. If it needs others, "
            f"pass from_table(...) for it instead. {error}"
        ) from None
    return lambda rows: decision(rows[columns])


@dataclass(frozen=True)
class _Probability:
    model: Any
    target: Any
    position: int

    def __call__(self, rows: pd.DataFrame) -> Array:
        return self.model.predict_proba(rows)[:, self.position]


class _Network:
    """A copy of a torch module in evaluation mode. It is given one tensor (rows, columns)."""

    def __init__(self, module: Any) -> None:
        self._module = copy.deepcopy(module).eval()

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
            return self._module(self._tensor(rows)).cpu().numpy()

    def gradient(self, rows: pd.DataFrame) -> Array:
        import torch

        with torch.enable_grad():
            inputs = self._tensor(rows).requires_grad_()
            return torch.autograd.grad(self._module(inputs).sum(), inputs)[0].cpu().numpy()
