"""The schedule of a tree search: who runs how many simulations in each batch, and how boldly.

The main batches search for better plans, at a temperature that falls from each to the next. A few
*trimming* batches follow, which try at random to take steps away from the best plan. That removes
most of the steps that gain nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np

from agency._util.arrays import Array, Counts, Draws, Keys, Mask, PersonIds, Positions, rank_within
from agency._util.keys import mix, uniform
from agency.policies.mcts.tree import SearchTree

_MAIN_BATCHES = 16  # each is one call to the model
_TRIMMING_BATCHES = 3
_IMPROVISE_EVERY = 4  # batches. Random steps are what finds a chain of prerequisites.

# How many simulations a person runs in a batch.
_SIMULATIONS_A_QUERY = 2  # about half of all simulations end at a row that is already scored
_FEWEST_SIMULATIONS = 8
_NO_STOP_FACTOR = 4  # more where nobody may stop: only last states are scored, and many repeat
_TRIMMING_SIMULATIONS = 48  # most of them drop one action, usually from the whole plan

# How the queries are released, so that early batches cannot take them all.
_RELEASING_BATCHES = 13
_TRIMMING_SHARE = 0.03  # of the queries, kept back for the trimming batches

# A person's search ends early if it has stopped improving, and mostly repeats itself.
_PATIENCE = 300  # simulations without a better plan
_NO_STOP_PATIENCE = 2500  # there one better step far ahead takes many simulations to find
_LEAST_PROGRESS = 1e-6  # a plan that only saves cost, and so differs by less, is no better
_LEAST_NOVELTY = 0.25  # it repeats itself if a smaller share of its simulations need a new query

# The softmax's temperature in each main batch, as a fraction of the best gain so far.
_TEMPERATURES = np.geomspace(0.15, 0.02, _MAIN_BATCHES)
_VARIED_TEMPERATURES = np.geomspace(0.7, 0.02, _MAIN_BATCHES)  # spare queries allow more roaming
_COLD = 1e-12  # only the best plan is selected


class Batch(NamedTuple):
    """Simulations that run side by side. Each array but `query_limit` has an entry for each."""

    person: PersonIds
    seeds: Keys  # so that a simulation's draws do not depend on who else is advised
    query_limit: Counts  # (people,): the most that each may have been charged after this batch
    temperature: Array
    is_varied: Mask  # its person had queries to spare in the last batch; see `expand`
    always_succeeds: Mask  # none of its steps fails, so that its plan is seen whole
    is_improvising: bool = False  # see `roll_out`
    is_trimming: bool = False

    def draws(
        self, purpose: str, step: int = 0, *, count: int, among: Positions | slice = slice(None)
    ) -> Draws:
        """(count, simulations): random numbers that differ for each purpose and step."""
        return uniform(mix(self.seeds[among], crc32(purpose.encode()) + step), count).T


def _plain_batch(tree: SearchTree, number: int, person: PersonIds, query_limit: Counts) -> Batch:
    """A batch that selects only the best plan, and has none of the options."""
    return Batch(
        person=person,
        seeds=mix(tree.problem.seeds[person], number, rank_within(person)),
        query_limit=query_limit,
        temperature=np.full(len(person), _COLD),
        is_varied=np.zeros(len(person), bool),
        always_succeeds=np.zeros(len(person), bool),
    )


def opening_batch(
    tree: SearchTree, person: PersonIds, query_limit: Counts, always_succeeds: Mask
) -> Batch:
    """For simulations that are given their plans, and so select nothing."""
    unused_number = _MAIN_BATCHES + _TRIMMING_BATCHES
    batch = _plain_batch(tree, unused_number, person, query_limit)
    return batch._replace(always_succeeds=always_succeeds)


def batches(tree: SearchTree, query_limit: Counts) -> Iterator[Batch]:
    """The batches of one search. Each is drawn up when the last has been backed up in `tree`."""
    yield from _main_batches(tree, query_limit)
    if tree.problem.mdp.can_stop:  # someone who may not stop has no step to take away
        yield from _trimming_batches(tree, query_limit)


def _main_batches(tree: SearchTree, query_limit: Counts) -> Iterator[Batch]:
    problem = tree.problem
    simulations = max(_FEWEST_SIMULATIONS, _SIMULATIONS_A_QUERY * tree.allowance // _MAIN_BATCHES)
    patience = _PATIENCE
    if not problem.mdp.can_stop:
        simulations *= _NO_STOP_FACTOR
        patience = _NO_STOP_PATIENCE

    queries_at_start = problem.queries.counts
    is_searching = np.ones(len(query_limit), bool)
    has_spare_queries = np.zeros(len(query_limit), bool)
    since_progress = np.zeros(len(query_limit))  # simulations
    for number in range(_MAIN_BATCHES):
        # A search that ended while it still roamed comes back to try its best plan's neighbours.
        is_last = number == _MAIN_BATCHES - 1
        person = problem.people[is_searching | is_last].repeat(simulations)
        if not len(person):
            continue
        released = min(1, (number + 1) / _RELEASING_BATCHES) * (1 - _TRIMMING_SHARE)
        limit_now = np.ceil(queries_at_start + released * (query_limit - queries_at_start))
        is_varied = (has_spare_queries & is_searching)[person]
        temperature = np.where(is_varied, _VARIED_TEMPERATURES[number], _TEMPERATURES[number])

        best_before = tree.value[tree.roots]
        queries_before = problem.queries.counts
        yield _plain_batch(tree, number, person, limit_now)._replace(
            temperature=np.where(is_searching[person], temperature, _COLD),
            is_varied=is_varied,
            is_improvising=not problem.mdp.can_stop or number % _IMPROVISE_EVERY == 0,
        )

        has_stalled = np.isclose(tree.value[tree.roots], best_before, rtol=_LEAST_PROGRESS, atol=0)
        since_progress = np.where(has_stalled, since_progress + simulations, 0)
        repeats_itself = problem.queries.counts - queries_before < _LEAST_NOVELTY * simulations
        is_searching &= ~(repeats_itself & (since_progress > patience))
        has_spare_queries = problem.queries.counts < limit_now


def _trimming_batches(tree: SearchTree, query_limit: Counts) -> Iterator[Batch]:
    is_improving = np.ones(len(query_limit), bool)
    for number in range(_MAIN_BATCHES, _MAIN_BATCHES + _TRIMMING_BATCHES):
        person = tree.problem.people[is_improving].repeat(_TRIMMING_SIMULATIONS)
        if not len(person):
            return
        best_before = tree.value[tree.roots]
        yield _plain_batch(tree, number, person, query_limit)._replace(is_trimming=True)
        is_improving &= tree.value[tree.roots] != best_before
