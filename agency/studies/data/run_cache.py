"""A cache that the notebooks of one `agency reproduce` share. It is deleted when the run ends."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import joblib


def once_per_run(function: Callable[..., Any], ignore: Sequence[str] = ()) -> Callable[..., Any]:
    """Wrap a function, so that a call which another notebook has made is not made again.

    Parameters
    ----------
    function : callable
        Its result must depend only on its arguments, and must be picklable.
    ignore : sequence of str, optional
        The names of arguments that need not be compared, because the others determine them.

    Returns
    -------
    callable
        Outside `agency reproduce`, it calls `function` every time.
    """
    memory = joblib.Memory(os.environ.get("AGENCY_SHARED"), verbose=0)
    return memory.cache(function, ignore=list(ignore))
