"""Work through people in groups: bounded memory, optional processes, one progress bar."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from agency._util.keys import Array
from agency.engine.action_space import ActionSpace
from agency.engine.answers import check_claims
from agency.engine.graph import Graph, TooLargeError
from agency.engine.queries import Queries
from agency.models.black_box import BlackBox, as_black_box, in_worker
from agency.models.scores import Decision


class GroupLimits(NamedTuple):
    """How many people a policy takes at once, and the memory that their states may fill."""

    people: int = 500
    usual_megabytes: float = 400
    most_megabytes: float = np.inf  # for one person alone; only a planner has cause to refuse
    states: int = 1  # about how many one person needs, if that is known

    def on(self, space: ActionSpace) -> "GroupLimits":
        """Groups are smaller with amounts, since each person then has thousands of steps."""
        return self._replace(people=min(self.people, _WITH_AMOUNTS)) if space.has_amounts else self


class Job(NamedTuple):
    """`work(graph, roots)` gives a table whose index is the position among the roots."""

    work: Callable[[Graph, Array], pd.DataFrame]
    limits: GroupLimits
    space: ActionSpace


_CHUNK = 500  # fixed, so that results do not depend on n_jobs
_WITH_AMOUNTS = 100  # people in a group
_FILL = 0.35  # the share of its memory that a group aims for, since people differ in size
_GROWTH = 16  # a group is at most this many times the last, which may have been untypical
_QUIET_SECONDS = 2  # a shorter call shows no progress bar


def run(states: Array, jobs: Sequence[Job], n_jobs: int) -> list[pd.DataFrame]:
    """One table for each job, indexed and sorted by position in `states`."""
    decision = jobs[0].space.mdp.decision
    order = np.lexsort(states.T[::-1])  # similar people go together, and share their states
    chunks = [order[start : start + _CHUNK] for start in range(0, len(order), _CHUNK)]
    tables: list[list[pd.DataFrame]] = [[] for _ in jobs]
    with tqdm(
        total=len(states) * len(jobs),
        unit="plan",
        delay=_QUIET_SECONDS,
        leave=False,
        disable=not _watched(),
    ) as bar:
        if n_jobs == 1:
            parts = chain.from_iterable(_chunk(decision, states[c], c, jobs) for c in chunks)
        else:
            box = _tried_here(jobs[0].space, states)
            calls = (joblib.delayed(_whole_chunk)(box, states[c], c, jobs) for c in chunks)
            parts = chain.from_iterable(joblib.Parallel(n_jobs, return_as=_return_as())(calls))
        for which, table in parts:
            tables[which].append(table)
            bar.update(table.index.nunique())
    return [pd.concat(parts).sort_index(kind="stable") for parts in tables]


def by_action(
    space: ActionSpace,
    people: pd.DataFrame,
    work: Callable[[Graph, Array], Array],
    limits: GroupLimits,
    n_jobs: int,
) -> pd.DataFrame:
    """A table of people by actions, of which `work` gives a group's rows."""
    actions = pd.Index(space.mdp.actions, tupleize_cols=False)
    if not len(people):
        return pd.DataFrame(index=people.index, columns=actions, dtype=float)
    job = Job(lambda graph, roots: pd.DataFrame(work(graph, roots)), limits.on(space), space)
    [table] = run(space.mdp.states_of(people), [job], n_jobs)
    return table.set_axis(people.index).set_axis(actions, axis=1)


def _tried_here(space: ActionSpace, states: Array) -> BlackBox:
    """A box checks its model once, before it is copied, and a refusal comes before any work."""
    graph = Graph(space, as_black_box(space.mdp.decision), states.shape[1])
    in_worker(Queries(graph).of_states, 0, graph.add(states[:_CHUNK]))
    return graph.box


def _return_as() -> str:
    backend, _ = joblib.parallel.get_active_backend()
    return "generator" if getattr(backend, "supports_return_generator", False) else "list"


def _watched() -> bool:
    """A terminal or a live notebook. AGENCY_PROGRESS=0 keeps bars out of stored outputs."""
    live = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return live and os.environ.get("AGENCY_PROGRESS") != "0"


def _whole_chunk(
    decision: Decision, states: Array, positions: Array, jobs: Sequence[Job]
) -> list[tuple[int, pd.DataFrame]]:
    return in_worker(list, _chunk(decision, states, positions, jobs))


def _chunk(
    decision: Decision, states: Array, positions: Array, jobs: Sequence[Job]
) -> Iterator[tuple[int, pd.DataFrame]]:
    box, claims = as_black_box(decision), []
    for which, (work, (most, usual, largest, needed), space) in enumerate(jobs):
        most = min(most, _CHUNK)
        guess = needed * Graph(space, box, states.shape[1]).state_bytes / 2**20
        done, size = 0, int(np.clip(_FILL * usual / guess, 1, most))
        while done < len(states):
            group = slice(done, done + size)
            # The first group is a guess, so it is given up early. Later ones are sized to fit.
            megabytes = usual if not done and len(states[group]) > 1 else largest
            graph = Graph(space, box, states.shape[1], megabytes)
            try:
                table = work(graph, graph.add(states[group]))
            except TooLargeError:
                if len(states[group]) == 1:
                    raise
                size, most = 1, min(most, len(states[group]) * 2 // 3)
                continue
            yield which, table.set_axis(positions[group][table.index])
            claims += graph.claims
            done += size
            fitting = size * _FILL * usual / graph.megabytes
            size = int(np.clip(fitting, 1, max(1, min(most, _GROWTH * size))))
    check_claims(jobs[0].space.mdp, box, claims)
