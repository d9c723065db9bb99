"""A check that what an action does to a person does not depend on who else is in the batch.

The library shares states between people, and batches them as it likes. A mean, a rank or a random
number inside an action would make every plan depend on that.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Positions, States

StateFunction = Callable[[States], Array]
"""Gives a row of numbers for each state."""

_ROUNDING = 1e-6  # as a fraction of a value, since float32 results vary with the batch's size


def check_row_independence(
    mdp: Any, states: States, functions: Mapping[str, StateFunction], people: int
) -> None:
    """Raise an error if a function's result for a state changes when the state is alone.

    Each function is tried on all of `states` together, and then on as many as `people` of them,
    one at a time. `functions` is keyed by the name that the error uses.
    """
    if not functions:
        return
    # People may all start alike, and differ only after a step.
    successors = _successors(mdp, states[:1])
    for name, function in functions.items():
        batches = [np.concatenate([states, *successors]), states]
        if _depends_on_batch(function, batches, people):
            raise ValueError(
                f"{name} treats a person differently alone and among others, so no plan can be "
                "trusted. Work out means, ranks and random numbers beforehand."
            )


def effects(mdp: Any, actions: Iterable[str]) -> dict[str, StateFunction]:
    """The functions by which `check_row_independence` tests these actions."""
    return {f"Action {action!r}": partial(_effect, mdp, action) for action in actions}


def _effect(mdp: Any, action: str, states: States) -> Array:
    """(states, 1 + state size): whether the action is allowed, and then the expected next state."""
    allowed = mdp.may_take(states, action)
    effect = np.zeros((len(states), 1 + states.shape[1]))
    effect[:, 0] = allowed
    if allowed.any():
        for chance, next_states in mdp.outcomes_of(states[allowed], action):
            effect[allowed, 1:] += chance[:, None] * np.nan_to_num(next_states)
    return effect


def _successors(mdp: Any, states: States) -> list[States]:
    """The outcomes of each action that is allowed in these states."""
    successors = []
    for action in mdp.actions:
        with suppress(Exception):  # planning reports a mistake, and in better words
            eligible = states[mdp.may_take(states, action)]
            if len(eligible):
                successors += [next_states for _, next_states in mdp.outcomes_of(eligible, action)]
    return successors


def _depends_on_batch(function: StateFunction, batches: list[States], most_alone: int) -> bool:
    """Judge a function on the first of these batches on which it works at all."""
    for states in batches:
        try:
            together = function(states)
        except Exception:
            continue
        rows = _extreme_rows(np.column_stack([together, states]))[:most_alone]
        try:
            alone = [function(states[[row]])[0] for row in rows]
        except Exception:  # as from a function that cuts its rows into quantiles
            return True
        return not np.allclose(alone, together[rows], rtol=_ROUNDING, atol=0)
    return False


def _extreme_rows(table: Array) -> Positions:
    """The rows that hold the largest and smallest value of each column that varies, and row 0.

    A mean or a rank shows most at the extremes, and a cut-off shows on each side of its line.
    """
    varies = (table != table[0]).any(axis=0)
    table = np.nan_to_num(table[:, varies])
    extremes = np.column_stack([table.argmax(axis=0), table.argmin(axis=0)])
    return pd.unique(np.append(extremes, 0))
