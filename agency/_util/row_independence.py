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

from agency._util.arrays import Array

_ROUNDING = 1e-6  # as a share of a value: float32's changes with the size of the batch


def check_row_independence(
    mdp: Any, states: Array, functions: Mapping[str, Callable[[Array], Array]], people: int
) -> None:
    """Try each function on all of these states together, and on so many `people` alone."""
    trials = [states]
    # People may all start alike, and differ only after a step.
    for action in mdp.actions if functions else ():
        with suppress(Exception):  # planning reports a mistake, and in better words
            first = states[:1][mdp.may_take(states[:1], action)]
            trials += [after for _, after in mdp.outcomes_of(first, action)] if len(first) else []
    for name, function in functions.items():
        if _differs(function, [np.concatenate(trials), states], people):
            raise ValueError(
                f"{name} treats a person differently alone and among others, so no plan can be "
                "trusted. Work out means, ranks and random numbers beforehand."
            )


def effects(mdp: Any, actions: Iterable[str]) -> dict[str, Callable[[Array], Array]]:
    return {f"Action {action!r}": partial(_effect, mdp, action) for action in actions}


def _differs(function: Callable[[Array], Array], batches: list[Array], people: int) -> bool:
    """It is judged on the first of these batches on which the function works at all."""
    for states in batches:
        with suppress(Exception):
            together = function(states)
            break
    else:
        return False
    # A mean or a rank shows most at the extremes, and a rule on each side of its line.
    tells = np.column_stack([together, states])
    tells = np.nan_to_num(tells[:, (tells != tells[0]).any(axis=0)])
    rows = pd.unique(np.append(np.column_stack([tells.argmax(axis=0), tells.argmin(axis=0)]), 0))
    try:
        alone = [function(states[[row]])[0] for row in rows[:people]]
    except Exception:  # as from a function that cuts its rows into quantiles
        return True
    return not np.allclose(alone, together[rows[:people]], rtol=_ROUNDING, atol=0)


def _effect(mdp: Any, action: str, states: Array) -> Array:
    """Whether the action is allowed, and then each expected next state."""
    allowed, effect = mdp.may_take(states, action), np.zeros((len(states), 1 + states.shape[1]))
    for chance, after in mdp.outcomes_of(states[allowed], action) if allowed.any() else []:
        effect[allowed, 1:] += chance[:, None] * np.nan_to_num(after)
    effect[:, 0] = allowed
    return effect
