"""A torch module as a decision function with a gradient."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Scores
from agency._util.columns import Column
from agency.models.outputs import check_probabilities, target_output


class Network:
    """A copy of a torch module in evaluation mode, which takes one tensor (rows, columns).

    `target` is the position of the output that is the score, or None if there is only one.
    """

    def __init__(self, module: Any, target: Any) -> None:
        self.module = _copy_of(module).eval()
        self._target = target

    def score(self, rows: pd.DataFrame) -> Scores:
        import torch

        with torch.no_grad():
            outputs = self.module(self._as_tensor(rows)).cpu().numpy()
        scores = target_output(outputs, self._target, len(rows))
        if self._target is not None:
            check_probabilities(outputs, len(rows), _softmax_cure(self._target))
        return scores

    def gradient(self, rows: pd.DataFrame) -> Array:
        """(rows, columns): the slope of each row's score in each of its columns."""
        import torch

        with torch.enable_grad():
            inputs = self._as_tensor(rows).requires_grad_()
            scores = target_output(self.module(inputs), self._target, len(rows))
            return torch.autograd.grad(scores.sum(), inputs)[0].cpu().numpy()

    def _as_tensor(self, rows: pd.DataFrame) -> Any:
        """The rows as numbers, with the dtype and device of the module's weights."""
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
        weights = next(self.module.parameters(), torch.zeros(1))
        return torch.as_tensor(np.column_stack(columns)).to(weights)


def _copy_of(module: Any) -> Any:
    import torch

    # Pruning and weight_norm keep computed tensors, which cannot be copied until detached.
    detached = {}
    for layer in module.modules():
        for value in vars(layer).values():
            if torch.is_tensor(value) and not value.is_leaf:
                detached[id(value)] = value.detach().clone()
    return copy.deepcopy(module, memo=detached)


def _softmax_cure(target: Any) -> str:
    return (
        "Pass `torch.nn.Sequential(model, torch.nn.Softmax(dim=-1))`. If each output stands alone, "
        "as in a regression, leave out target and pass a module that returns only that one, or "
        "`lambda rows: model.eval()(torch.tensor(rows[columns].to_numpy(float))"
        f".to(next(model.parameters())))[:, {target}].tolist()`."
    )
