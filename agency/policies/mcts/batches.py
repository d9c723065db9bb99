"""The timetable of a tree search: who runs how many trials in each wave, and how boldly."""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np

from agency._util.arrays import Array, rank_within
from agency._util.keys import mix, uniform
from agency.policies.mcts.tree import SearchTree

_WAVES = 16  # each is one call to the model
_TRIMMING_WAVES = 3  # the last waves only take steps away, so that a plan has no idle ones
_TRIMMING_TRIALS = 48  # in a wave: enough to try every step that a plan could lose
_IMPROVISE_EVERY = 4  # waves; random steps are what finds a chain of prerequisites
_TRIALS_PER_ROW = 2  # about half of all trials end at a row that is already scored
_NO_STOP_FACTOR = 4  # more where nobody may stop: only last states are scored, and many repeat
_FEWEST_TRIALS = 8  # in a wave, however few rows there are to spend
_SPENDING_WAVES = 13  # rows are released evenly over these, so that early waves cannot take all
_TRIMMING_ROWS = 0.03  # the share of rows that is kept back for the trimming waves
_PATIENCE = 300  # trials without a better plan, after which a search that repeats itself is ended
_NO_STOP_PATIENCE = 2500  # there one better step far ahead takes many trials to find
_PROGRESS = 1e-6  # a plan that only saves cost, and so differs by less, is no better
_NOVEL = 0.25  # a search repeats itself if a smaller share of its trials need a new row
# Temperatures are shares of the best gain so far. Selection roams at first, and then narrows.
_COOLING = np.geomspace(0.15, 0.02, _WAVES)
_MIXING_COOLING = np.geomspace(0.7, 0.02, _WAVES)  # with rows to spare, it can roam further
_COLD = 1e-12  # only the best plan is selected


class Batch(NamedTuple):
    """Trials that run side by side. A trial's random draws do not depend on who else is advised."""

    person: Array  # of each trial
    keys: Array  # each trial's seed
    limit: Array  # the rows that each person may have been charged when this wave is over
    temperature: Array = np.zeros(0)  # of each trial
    mixing: Array | bool = False  # of each trial: its person had rows to spare in the last wave
    improvising: bool = False
    trimming: bool = False
    hopeful: Array | bool = False  # of each trial: every try succeeds, so its plan is seen whole

    def draws(
        self, purpose: str, step: int = 0, *, count: int, trials: Array | slice = slice(None)
    ) -> Array:
        """Numbers in [0, 1), (count, trials), which differ for each purpose and step."""
        return uniform(mix(self.keys[trials], crc32(purpose.encode()) + step), count).T


def _keys(tree: SearchTree, number: int, person: Array) -> Array:
    return mix(tree.problem.seeds[person], number, rank_within(person))


def opening_wave(tree: SearchTree, person: Array, limit: Array, hopeful: Array) -> Batch:
    """For trials that are given their plans, and so select nothing."""
    return Batch(person, _keys(tree, _WAVES + _TRIMMING_WAVES, person), limit, hopeful=hopeful)


def waves(tree: SearchTree, limit: Array) -> Iterator[Batch]:
    """The waves of one search. Each is drawn up when the last has been backed up in `tree`."""
    problem, spent = tree.problem, tree.problem.queries.counts
    must_go_on = not problem.mdp.can_stop
    effort, patience = (_NO_STOP_FACTOR, _NO_STOP_PATIENCE) if must_go_on else (1, _PATIENCE)
    count = effort * max(_FEWEST_TRIALS, _TRIALS_PER_ROW * tree.queries // _WAVES)

    searching, idle = np.ones(len(limit), bool), np.zeros(len(limit))
    has_spare = np.zeros(len(limit), bool)
    for number in range(_WAVES):
        # A search that ended while it still roamed comes back to try its best plan's neighbours.
        if not len(person := problem.people[searching | (number == _WAVES - 1)].repeat(count)):
            continue
        best, asked = tree.value[tree.roots], problem.queries.counts
        released = min(1, (number + 1) / _SPENDING_WAVES) * (1 - _TRIMMING_ROWS)
        rows = np.ceil(spent + released * (limit - spent))
        improvising = must_go_on or number % _IMPROVISE_EVERY == 0
        mixing = (has_spare & searching)[person]
        cooling = np.where(mixing, _MIXING_COOLING[number], _COOLING[number])
        temperature = np.where(searching[person], cooling, _COLD)
        yield Batch(person, _keys(tree, number, person), rows, temperature, mixing, improvising)

        stalled = np.isclose(tree.value[tree.roots], best, rtol=_PROGRESS, atol=0)
        idle = np.where(stalled, idle + count, 0)
        repeats = problem.queries.counts - asked < _NOVEL * count
        has_spare = problem.queries.counts < rows
        searching &= ~(repeats & (idle > patience))

    going = np.full(len(limit), not must_go_on)  # someone who may not stop has no step to take away
    for number in range(_WAVES, _WAVES + _TRIMMING_WAVES):
        if not len(person := problem.people[going].repeat(_TRIMMING_TRIALS)):
            break
        best, temperature = tree.value[tree.roots], np.full(len(person), _COLD)
        yield Batch(person, _keys(tree, number, person), limit, temperature, trimming=True)
        going &= tree.value[tree.roots] != best
