"""The score of a model that has one output, or one for each class."""

from typing import Any

import numpy as np

from agency._util.arrays import Array

_TOTAL_ROUNDING = 5e-3  # of a sum of probabilities, which may be in half precision


def target_output(outputs: Any, target: Any, row_count: int) -> Any:
    """The column `target` of an array or tensor of outputs, or its only column."""
    outputs = _by_row(outputs, row_count)
    count = outputs.shape[1] if outputs.ndim == 2 else 1
    if count == 1 and target is not None:
        raise ValueError("This model has one output, which is its score. Leave out target.")
    if count > 1 and target not in range(count):
        raise ValueError(
            f"This model has {count} outputs, so target must be the position of one, "
            f"from 0 to {count - 1}, not {target!r}."
        )
    return outputs if target is None else outputs[:, int(target)]


def check_probabilities(outputs: Array, row_count: int, cure: str) -> None:
    """Raise an error unless several outputs are the classes' probabilities, or their logarithms.

    A classifier decides by comparing its logits. One logit can rise while its class falls behind.
    """
    outputs = _by_row(outputs, row_count).astype(float)
    if outputs.ndim != 2 or outputs.shape[1] == 1:
        return
    outputs = outputs[~np.isnan(outputs).any(axis=1)]  # a NaN has an error of its own
    if (outputs >= 0).all() and (abs(outputs.sum(axis=1) - 1) <= _TOTAL_ROUNDING).all():
        return
    log_totals = np.logaddexp.reduce(outputs, axis=1)  # 0 for log-probabilities
    if (abs(log_totals) <= _TOTAL_ROUNDING).all():
        return
    raise ValueError(
        f"This model's {outputs.shape[1]} outputs are not probabilities that sum to 1. If they are "
        f"logits or margins, one alone does not say which class wins. {cure}"
    )


def _by_row(outputs: Any, row_count: int) -> Any:
    """Restore the axis of a single row, which a model's `squeeze()` drops."""
    return outputs.reshape(1, -1) if row_count == 1 and outputs.ndim < 2 else outputs
