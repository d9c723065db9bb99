"""The steps that each simulation of a batch has yet to try."""

import numpy as np

from agency._util.arrays import Positions, StepIds
from agency.engine.problem import STOP


class PlanQueue:
    """A queue of steps for each simulation. `plan` is (steps, simulations), with STOP for a gap."""

    def __init__(self, plan: StepIds) -> None:
        self._length = len(plan) + 1  # so that every queue ends in STOP
        self._steps = self._without_gaps(plan.T)
        self._next = np.arange(plan.shape[1]) * self._length  # flat positions in `_steps`

    def peek(self, simulations: Positions) -> StepIds:
        """Each one's next step, or STOP if it has none."""
        return self._steps.take(self._next.take(simulations))

    def advance(self, simulations: Positions) -> None:
        self._next[simulations] += 1

    def strike(self, simulations: Positions, actions: StepIds) -> None:
        """Take every use of an action out of each of these simulations' queues."""
        starts = simulations * self._length
        steps = self._steps.take(simulations, axis=0)
        is_tried = np.arange(self._length) < (self._next.take(simulations) - starts)[:, None]
        steps[is_tried | (steps == actions[:, None])] = STOP
        self._steps[simulations] = self._without_gaps(steps)
        self._next[simulations] = starts

    def _without_gaps(self, steps: StepIds) -> StepIds:
        is_step = steps != STOP
        counts = np.count_nonzero(is_step, axis=1)
        closed_up = np.full((len(steps), self._length), STOP, np.int32)
        closed_up[np.arange(self._length) < counts[:, None]] = steps[is_step]
        return closed_up
