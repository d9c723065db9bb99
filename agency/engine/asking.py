"""Asks the MDP whether steps on the grid are allowed, and where they lead."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Mask, Positions, Probabilities, States, StepIds, grown
from agency.engine.action_space import ActionSpace

RARE = 1e-6  # a smaller chance loses its digits if it is worked out as 1 less the others


class Outcomes(NamedTuple):
    """Where some moves lead. A *move* is a step from a state.

    A move's possible outcomes take its first places, in the MDP's order. A move that is not
    allowed has none.
    """

    chances: Probabilities  # (moves, outcomes)
    cells: Positions  # (possible outcomes,): flat positions in `chances`
    next_states: States  # (possible outcomes, state size)


def in_runs(steps: StepIds) -> Iterator[tuple[int, int, int]]:
    """Each step in a sorted array, with the start and the stop of its run."""
    start = 0
    for step, count in enumerate(np.bincount(steps).tolist()):
        if count:
            yield step, start, start + count
        start += count


def are_allowed(space: ActionSpace, states: States, steps: StepIds) -> Mask:
    """Whether each move is allowed. `steps` is sorted, so that the MDP is asked once about each."""
    allowed = np.zeros(len(steps), bool)
    for step, start, stop in in_runs(steps):
        one_unit = space.named(space.action[step], 1)  # of an amount, that is enough
        allowed[start:stop] = space.mdp.may_take(states[start:stop], one_unit)
    return allowed


def outcomes_of(space: ActionSpace, states: States, steps: StepIds, allowed: Mask) -> Outcomes:
    """Where the `allowed` moves lead. `steps` is sorted."""
    width = space.mdp.outcomes
    moves = allowed.nonzero()[0]
    if len(moves) < len(steps):
        states = states.take(moves, axis=0)
    given = np.zeros((len(steps), width))
    cells = [moves[:0]]
    next_states = [states[:0]]
    for step, start, stop in in_runs(steps.take(moves)):
        action = space.action[step]
        units = space.units[step]
        if space.is_amount[action]:
            units = space.most(states[start:stop], action, np.full(stop - start, units))
        listed = space.mdp.outcomes_of(states[start:stop], space.named(action, units))
        for outcome, (chance, after) in enumerate(listed):
            cells.append(moves[start:stop] * width + outcome)
            given.reshape(-1)[cells[-1]] = chance
            next_states.append(after)
    outcomes = Outcomes(given, np.concatenate(cells), np.concatenate(next_states, dtype=float))
    return outcomes if width == 1 else _packed(outcomes)


def _packed(outcomes: Outcomes) -> Outcomes:
    """Leave out the outcomes that have no chance, and move the others to the front."""
    chances, cells, next_states = outcomes
    is_possible = chances.take(cells) > 0
    if not is_possible.all():
        next_states = next_states.compress(is_possible, axis=0)
        cells = cells[is_possible]
        possible_chances = chances.take(cells)
        gaps_before = (chances == 0).cumsum(axis=1)
        cells = cells - gaps_before.take(cells)
        chances = np.zeros(chances.shape)
        chances.reshape(-1)[cells] = possible_chances
    first = chances[:, 0]
    chances[:, 0] = np.where(first < RARE, first, 1 - chances[:, 1:].sum(axis=1))
    return Outcomes(chances, cells, next_states)


class ChanceTable:
    """The probabilities of moves' outcomes, by number. Row 0 is that of a move that cannot fail."""

    def __init__(self, outcomes: int) -> None:
        self.rows = np.eye(1, outcomes)
        self._count = 1

    def add(self, chances: Probabilities) -> Positions:
        """The row that holds each of these (moves, outcomes)."""
        numbers = np.zeros(len(chances), np.int32)
        if chances.shape[1] > 1:
            can_fail = chances[:, 1].nonzero()[0]
            added = self._count + np.arange(len(can_fail))
            numbers[can_fail] = added
            self._count += len(can_fail)
            self.rows = grown(self.rows, self._count, 0)
            self.rows[added] = chances.take(can_fail, axis=0)
        return numbers
