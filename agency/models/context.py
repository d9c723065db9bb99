"""What the library tells a `BlackBox` about the call in progress.

A box may be hidden inside a user's function, where no argument can reach it. So the library sets
these context variables around its call to the function, and the box reads them.
"""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from agency.models.batches import Companions

Result = TypeVar("Result")

# True if the scores are in doubt, so that the model must be asked even about remembered rows.
ASKING_AGAIN = ContextVar("asking again", default=False)

# True if the box may be a copy in another process.
IN_WORKER = ContextVar("in worker", default=False)

# Gives the rows of the MDP's table that the box mixes into its check of the model.
COMPANIONS: ContextVar[Companions | None] = ContextVar("companions", default=None)


def run_with(
    variable: ContextVar[Any], value: Any, work: Callable[..., Result], *arguments: Any
) -> Result:
    """Call `work(*arguments)` while `variable` has this value.

    It is set in a copy of the context, so that not even a Ctrl-C can leave it set.
    """
    context = copy_context()
    context.run(variable.set, value)
    return context.run(work, *arguments)


def in_worker(work: Callable[..., Result], *arguments: Any) -> Result:
    """Call `work(*arguments)` as a job that may be running in another process.

    Meanwhile a box raises an error if a copy of it would lose answers or exceed its query limit.
    """
    return run_with(IN_WORKER, True, work, *arguments)
