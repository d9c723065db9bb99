"""Work through people in groups: bounded memory, optional processes, one progress bar."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from agency._util.arrays import Array
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims, check_claims
from agency.engine.graph import Graph, TooLargeError
from agency.engine.queries import Queries
from agency.models.black_box import BlackBox, Result, as_black_box, in_worker
from agency.models.scores import Decision

Work = Callable[[Graph, Array], Result]


class GroupLimits(NamedTuple):
    """How many people a policy takes at once, and the memory that their states may fill."""

    people: int = 500
    usual_megabytes: float = 400
    most_megabytes: float = np.inf  # for one person alone; only a planner has cause to refuse
    states: int = 1  # about how many one person needs, if that is known

    def on(self, space: ActionSpace) -> "GroupLimits":
        """Groups are smaller with amounts, since each person then has thousands of steps."""
        return self._replace(people=min(self.people, _WITH_AMOUNTS)) if space.has_amounts else self

    def for_steps(self, steps: int) -> "GroupLimits":
        """A search with longer plans passes through more states for each one that it scores."""
        return self._replace(states=self.states * max(1, steps // 2))


class Job(NamedTuple):
    """`work(graph, roots)` gives a table whose index is the position among the roots."""

    work: Work[pd.DataFrame]
    limits: GroupLimits
    space: ActionSpace


class _Group(NamedTuple):
    table: pd.DataFrame
    claims: list[Claims]


_CHUNK = 500  # fixed, so that results do not depend on n_jobs
_WITH_AMOUNTS = 100  # people in a group
_FILL = 0.35  # the share of its memory that a group aims for, since people differ in size
_GROWTH = 16  # a group is at most this many times the last, which may have been untypical
_BAR: dict[str, Any] = {"unit": "plan", "leave": False, "delay": 2}  # seconds before it shows


def run(states: Array, jobs: Sequence[Job], n_jobs: int) -> list[pd.DataFrame]:
    """One table for each job, indexed and sorted by position in `states`."""
    order = np.lexsort(states.T[::-1])  # similar people go together, and share their states
    chunks = np.split(order, range(_CHUNK, len(order), _CHUNK))
    space, done = jobs[0].space, []
    with tqdm(total=len(states) * len(jobs), disable=not _watched(), **_BAR) as bar:
        if n_jobs == 1:
            done = [_chunk(space.mdp.decision, states[own], jobs, bar.update) for own in chunks]
        else:
            box = _tried_here(space, states)
            calls = (joblib.delayed(in_worker)(_chunk, box, states[own], jobs) for own in chunks)
            for tables in joblib.Parallel(n_jobs, return_as=_return_as())(calls):
                done.append(tables)
                bar.update(sum(table.index.nunique() for table in tables))
    return [_as_one(tables, chunks) for tables in zip(*done, strict=True)]


def _as_one(tables: Sequence[pd.DataFrame], positions: Sequence[Array]) -> pd.DataFrame:
    """Each table numbers its own people from 0, and `positions` says where those stand."""
    placed = (t.set_axis(own[t.index]) for t, own in zip(tables, positions, strict=True))
    return pd.concat(placed).sort_index(kind="stable")


def by_action(
    space: ActionSpace, people: pd.DataFrame, work: Work[Array], limits: GroupLimits, n_jobs: int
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


def _chunk(
    decision: Decision, states: Array, jobs: Sequence[Job], advance: Callable[[int], object] = int
) -> list[pd.DataFrame]:
    """Each job's table for these people. `advance` is told how many more plans have been made."""
    box, claims, tables = as_black_box(decision), [], []
    for job in jobs:
        parts = []
        for group in _groups(job, box, states):
            parts.append(group.table)
            claims += group.claims
            advance(group.table.index.nunique())
        tables.append(pd.concat(parts))
    check_claims(jobs[0].space.mdp, box, claims)
    return tables


def in_groups(job: Job, graph: Graph, states: Array) -> pd.DataFrame:
    """Do a further job inside one that is under way on `graph`, with memory of its own."""
    groups = list(_groups(job, graph.box, states))
    graph.claims += [claims for group in groups for claims in group.claims]
    return pd.concat([group.table for group in groups])


def _groups(job: Job, box: BlackBox, states: Array) -> Iterator[_Group]:
    """Do a job for as many people at a time as fit in its memory."""
    limits, width, done = job.limits, states.shape[1], 0
    most, aim = min(limits.people, _CHUNK), _FILL * limits.usual_megabytes
    guess = limits.states * Graph(job.space, box, width).state_bytes / 2**20
    size = int(np.clip(aim / guess, 1, most))
    while len(group := states[done : done + size]):
        # The first group is a guess, so it is given up early. Later ones are sized to fit.
        megabytes = limits.usual_megabytes if not done and len(group) > 1 else limits.most_megabytes
        graph = Graph(job.space, box, width, megabytes)
        try:
            table = job.work(graph, graph.add(group))
        except TooLargeError:
            if len(group) == 1:
                raise
            size, most = 1, min(most, len(group) * 2 // 3)
            continue
        yield _Group(table.set_axis(table.index + done), graph.claims)
        done += size
        size = int(np.clip(size * aim / graph.megabytes, 1, max(1, min(most, _GROWTH * size))))
