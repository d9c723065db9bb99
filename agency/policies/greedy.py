"""Greedy advice: Eq. 2 on the model itself."""

from dataclasses import dataclass

import numpy as np

from agency._util.arrays import Array
from agency.engine.problem import Problem
from agency.policies.base import Local, Steps


@dataclass(frozen=True)
class Greedy(Local):
    """Eq. 2: argmax over a of E[D(s')]. Stops, where it may, when no single step helps.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=ag.Greedy())["plan"][0]
    ('left', 'left')
    """

    def believed(self, problem: Problem, steps: Steps) -> tuple[Array, Array]:
        states = np.concatenate([steps.state, steps.next_state])  # one call to the model
        before, after = problem.queries.of_states(np.tile(steps.person, 2), states).reshape(2, -1)
        return before, after
