"""Works through people in groups, with bounded memory, optional processes and one progress bar.

The people are first cut into *chunks* of a fixed size, which may go to other processes. Within a
chunk, each job takes as many people at a time as fit in its memory. Those are a *group*, and share
one graph of states.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from agency._util.arrays import Array, Positions, StateIds, States, in_batches
from agency.engine.action_space import ActionSpace
from agency.engine.answers import Claims, check_claims
from agency.engine.graph import Graph, TooLargeError
from agency.engine.queries import Queries
from agency.models.black_box import BlackBox, as_black_box
from agency.models.context import in_worker
from agency.models.scores import Decision

Result = TypeVar("Result")
Work = Callable[[Graph, StateIds], Result]

_CHUNK_PEOPLE = 500  # fixed, so that results do not depend on n_jobs
_PEOPLE_WITH_AMOUNTS = 100  # in a group, since each person then has thousands of steps
_TARGET_FILL = 0.35  # the fraction of its memory that a group aims for, since people differ in size
_MOST_GROWTH = 16  # a group is at most this many times the last, which may have been untypical
_SECONDS_BEFORE_BAR = 2


class GroupLimits(NamedTuple):
    """How many people a policy takes at once, and the memory that their states may fill."""

    people: int = 500
    usual_megabytes: float = 400
    most_megabytes: float = np.inf  # for one person alone. Only a planner has cause to set it.
    states: int = 1  # about how many one person needs, if that is known

    def on(self, space: ActionSpace) -> "GroupLimits":
        """The limits for this action space, which are lower if it has amounts."""
        if not space.has_amounts:
            return self
        return self._replace(people=min(self.people, _PEOPLE_WITH_AMOUNTS))

    def for_steps(self, steps: int) -> "GroupLimits":
        """A search with longer plans passes through more states for each one that it scores."""
        return self._replace(states=self.states * max(1, steps // 2))


class Job(NamedTuple):
    """`work(graph, starts)` gives a table whose index is the position among the starts."""

    work: Work[pd.DataFrame]
    limits: GroupLimits
    space: ActionSpace


class _Group(NamedTuple):
    table: pd.DataFrame
    claims: list[Claims]


def run(states: States, jobs: Sequence[Job], n_jobs: int) -> list[pd.DataFrame]:
    """One table for each job, indexed and sorted by position in `states`."""
    order = np.lexsort(states.T[::-1])  # similar people go together, and share their states
    chunks = in_batches(order, _CHUNK_PEOPLE)
    space = jobs[0].space
    tables_by_chunk = []
    with _progress_bar(len(states) * len(jobs)) as bar:
        if n_jobs == 1:
            for chunk in chunks:
                tables = _run_chunk(space.mdp.decision, states[chunk], jobs, bar.update)
                tables_by_chunk.append(tables)
        else:
            box = _checked_box(space, states)
            call = joblib.delayed(in_worker)
            calls = (call(_run_chunk, box, states[chunk], jobs) for chunk in chunks)
            for tables in joblib.Parallel(n_jobs, return_as=_return_as())(calls):
                tables_by_chunk.append(tables)
                bar.update(sum(table.index.nunique() for table in tables))
    return [_as_one(tables, chunks) for tables in zip(*tables_by_chunk, strict=True)]


def by_action(
    space: ActionSpace, people: pd.DataFrame, work: Work[Array], limits: GroupLimits, n_jobs: int
) -> pd.DataFrame:
    """A table of people by actions, of which `work` gives a group's rows."""
    actions = pd.Index(space.mdp.actions, tupleize_cols=False)
    if not len(people):
        return pd.DataFrame(index=people.index, columns=actions, dtype=float)
    job = Job(lambda graph, starts: pd.DataFrame(work(graph, starts)), limits.on(space), space)
    [table] = run(space.mdp.states_of(people), [job], n_jobs)
    return table.set_axis(people.index).set_axis(actions, axis=1)


def in_groups(job: Job, graph: Graph, states: States) -> pd.DataFrame:
    """Do a further job inside one that is under way on `graph`, with memory of its own."""
    groups = list(_groups(job, graph.box, states))
    graph.claims += [claims for group in groups for claims in group.claims]
    return pd.concat([group.table for group in groups])


def _run_chunk(
    decision: Decision, states: States, jobs: Sequence[Job], report: Callable[[int], object] = int
) -> list[pd.DataFrame]:
    """Each job's table for these people. `report` is told how many more plans have been made."""
    box = as_black_box(decision)
    claims = []
    tables = []
    for job in jobs:
        parts = []
        for group in _groups(job, box, states):
            parts.append(group.table)
            claims += group.claims
            report(group.table.index.nunique())
        tables.append(pd.concat(parts))
    check_claims(jobs[0].space.mdp, box, claims)
    return tables


def _groups(job: Job, box: BlackBox, states: States) -> Iterator[_Group]:
    """Do a job for as many people at a time as fit in its memory."""
    limits = job.limits
    width = states.shape[1]
    most_people = min(limits.people, _CHUNK_PEOPLE)
    target_megabytes = _TARGET_FILL * limits.usual_megabytes
    guessed_megabytes = limits.states * Graph(job.space, box, width).state_bytes / 2**20  # a person
    size = int(np.clip(target_megabytes / guessed_megabytes, 1, most_people))
    done = 0
    while done < len(states):
        group = states[done : done + size]
        # The first group's size is a guess, so it is given up early. Later ones are sized to fit.
        is_guess = done == 0 and len(group) > 1
        megabytes = limits.usual_megabytes if is_guess else limits.most_megabytes
        graph = Graph(job.space, box, width, megabytes)
        try:
            table = job.work(graph, graph.add(group))
        except TooLargeError:
            if len(group) == 1:
                raise
            most_people = min(most_people, len(group) * 2 // 3)
            size = 1
            continue
        yield _Group(table.set_axis(table.index + done), graph.claims)
        done += size
        largest = max(1, min(most_people, _MOST_GROWTH * size))
        size = int(np.clip(size * target_megabytes / graph.megabytes, 1, largest))


def _as_one(tables: Sequence[pd.DataFrame], chunks: Sequence[Positions]) -> pd.DataFrame:
    """Each table numbers its people from 0, and its chunk says where those stand among everyone."""
    placed = [
        table.set_axis(chunk[table.index]) for table, chunk in zip(tables, chunks, strict=True)
    ]
    return pd.concat(placed).sort_index(kind="stable")


def _checked_box(space: ActionSpace, states: States) -> BlackBox:
    """A box that has checked its model once, before it is copied, so that errors come early."""
    graph = Graph(space, as_black_box(space.mdp.decision), states.shape[1])
    in_worker(Queries(graph).of_states, 0, graph.add(states[:_CHUNK_PEOPLE]))
    return graph.box


def _return_as() -> str:
    """Results come one at a time, for the progress bar, if joblib's back end can do that."""
    backend, _ = joblib.parallel.get_active_backend()
    return "generator" if getattr(backend, "supports_return_generator", False) else "list"


def _progress_bar(plans: int) -> tqdm:
    """It shows in a terminal or a live notebook, unless AGENCY_PROGRESS is 0."""
    is_live = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    is_shown = is_live and os.environ.get("AGENCY_PROGRESS") != "0"
    return tqdm(
        total=plans, disable=not is_shown, unit="plan", leave=False, delay=_SECONDS_BEFORE_BAR
    )
