"""The rows of an MDP's table that join the check that scores do not depend on their batch."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from agency.mdp import MDP
from agency.models.batches import MOST_COMPANIONS, most_varied

_MOST_ROWS = 1000  # of the sample from which the companions are chosen
_MOST_CELLS = 100_000
_CHOSEN: WeakKeyDictionary[MDP, pd.DataFrame | None] = WeakKeyDictionary()


def companions_of(mdp: MDP) -> pd.DataFrame | None:
    """A few varied rows as the model sees them. They are the same for every call on this MDP."""
    if mdp not in _CHOSEN:
        _CHOSEN[mdp] = _choose(mdp)
    return _CHOSEN[mdp]


def _choose(mdp: MDP) -> pd.DataFrame | None:
    if mdp.people is None or mdp.people.empty:
        return None
    count, width = mdp.people.shape
    size = min(count, _MOST_ROWS, max(MOST_COMPANIONS, _MOST_CELLS // width))
    # Evenly spaced rows could all share a category, in a table that repeats a pattern.
    positions = np.random.default_rng(0).choice(count, size, replace=False)
    try:
        rows = mdp.observe(mdp.states_of(mdp.people.take(positions)))
    except Exception:  # an MDP's functions need only work for the people who are advised
        return None
    return most_varied(rows)
