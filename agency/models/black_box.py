"""`BlackBox`, through which every query of a model goes.

A box looks for each row's score in three places, in this order:

    memory.py     the scores that it has seen in this process
    store.py      its cache file, if it has one
    metered.py    the model itself, whose queries are counted and limited

Along the way, `repeatability.py` checks that the model's scores repeat. The functions at the end
of this file are how the rest of the library uses a box.
"""

import os
import threading
from functools import partial
from inspect import ismethod
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Keys, Scores, first_positions, in_batches
from agency._util.checks import check_count
from agency._util.keys import row_keys
from agency.models.batches import Companions
from agency.models.context import ASKING_AGAIN, COMPANIONS, IN_WORKER, run_with
from agency.models.labels import PLAN_WATCHES, LabelWatch
from agency.models.memory import ScoreMemory
from agency.models.metered import NO_SHARED_LIMIT, MeteredModel
from agency.models.remote import Service
from agency.models.repeatability import RepeatabilityChecks, RowsAt
from agency.models.scores import Decision, all_finite
from agency.models.store import Store

_MOST_CELLS = 10_000_000  # in one table of rows, so that a wide one takes no more memory
_BATCH_SIZE = 200_000  # rows in one call to the model, by default
_CACHED_BATCH_SIZE = 1000  # the same with a cache file, since a killed run loses a batch
_SQLITE_IN_MEMORY = (":memory:", "file::memory:")  # SQLite's names for no file


class BlackBox:
    """A decision function that remembers its scores and counts its queries.

    Wrap a model in a box if its queries are slow or cost money, and pass the box to `from_table`
    as the model. A query is one row that is sent to `fn`. Calling the box on a DataFrame returns
    an array with a score for each row, and sends only the rows that it has not seen.

    Parameters
    ----------
    fn : callable
        Takes a DataFrame and returns one score for each row. It may come from `remote`.
    cache : str or path, optional
        A SQLite file in which the scores are also kept. Each batch is stored as soon as it is
        answered, so a killed run resumes without repeating a stored query.
    max_queries : int, optional
        The most queries that this box may make. With 0, it reads its cache and asks nothing.
    name : str, optional
        The model's name in the cache. The default is a plain function's own name, or a remote
        model's address. A lambda, a closure or a method such as `model.predict` needs one.
    batch_size : int, optional
        The most rows in one call to `fn`. The default is `fn.batch_size` if there is one, and
        otherwise 200,000, or 1,000 with a cache.

    Attributes
    ----------
    queries : int
        The number of rows sent to `fn` so far.
    calls : int
        The number of calls to `fn` so far.

    Raises
    ------
    TypeError
        If `fn` is not callable.
    ValueError
        If the cache needs a `name`, belongs to another name or other columns, or cannot be used.
        A call also raises it if a score is not a finite number, or does not repeat.
    RuntimeError
        From a call, if a batch would exceed `max_queries`. That batch is not sent.

    See Also
    --------
    remote : Make a function that scores rows through an HTTP service.
    from_table : Make an MDP from a DataFrame, a model and a list of actions.

    Notes
    -----
    **The check of the model.** With its first plan, a box makes 8 more queries, to check that `fn`
    does not answer at random or score a row by the others in its batch. It scores 4 rows again
    among 3 varied rows of the MDP's table, and then one of those 7 alone. So the model may see
    three people who are not advised. To prevent that, give `from_table` only rows that may be
    sent. If the plan begins with a single row, the check makes a ninth query later. If the model
    fails on the table's rows, the box asks again about 8 of the plan's rows.

    If the cache already holds scores, the check compares 8 rows from all over the file in place
    of the 4, and makes up to 12 queries in all. Eight rows cannot show every change to a model, so
    use a new file if the model changes.

    A box with no `max_queries` also asks again about the two ends of the most promising plans,
    which is up to 16 queries for each 500 people in a call. A box with a limit skips that, and so
    may miss noise that touches only a few people.

    **The cache file** holds people's rows unencrypted, so guard it as you would the data. A new
    file can be read only by its owner. It belongs to one name and one list of columns. A read-only
    file gives the scores that it holds, and any other row raises a ValueError before it is sent.
    If the disk is full, the box raises a ValueError, keeps the batch in memory, and stores it at
    the next call. `cache=":memory:"` is the same as no cache.

    A remote model's name is its address without any user or password, and with a short digest in
    place of its query string. Parameters that can only be credentials, such as `token`, `api_key`
    and `sig`, are left out of the digest, so they may change. Pass `name` if a credential that
    changes is called something else, such as `key` or `code`, or if a header, `encode` or `decode`
    chooses the model.

    **Failures.** A score that is NaN or infinite is an error, but the good scores of its batch are
    kept first. If `fn` comes straight from `remote`, a batch is never more than one request, so a
    failure loses no answered request. A Ctrl-C loses only the batch that was under way.

    **Threads and processes.** Threads may share a box, and take turns to call its model. Another
    process would get a copy of the box, even from inside a function of yours. So a box that has a
    limit, or has no cache, raises an error unless `n_jobs` is 1. The counts leave out other
    processes.

    Examples
    --------
    >>> import pandas as pd
    >>> import agency as ag
    >>> box = ag.BlackBox(lambda rows: rows["x"] * 2)
    >>> box(pd.DataFrame({"x": [1, 2, 1]})).tolist(), box.queries
    ([2.0, 4.0, 2.0], 2)
    """

    _CHECK_SIZE = 8  # queries that a check of the model makes
    _DIAGNOSE_FAILURES = False  # a diagnosis would make queries that are not counted

    def __init__(
        self,
        fn: Decision,
        *,
        cache: str | os.PathLike[str] | None = None,
        max_queries: int | None = None,
        name: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        if not callable(fn):
            raise TypeError("BlackBox needs a function from a DataFrame to one score a row.")
        if batch_size is None:
            default_size = _BATCH_SIZE if cache is None else _CACHED_BATCH_SIZE
            batch_size = getattr(fn, "batch_size", default_size)
        check_count("batch_size", batch_size)
        if isinstance(fn, Service):
            batch_size = min(batch_size, fn.batch_size)
        if max_queries is not None:
            check_count("max_queries", max_queries, least=0)

        self._fn = fn
        self._store = _open_store(cache, name, fn)
        self._model = MeteredModel(fn, max_queries, batch_size, self._DIAGNOSE_FAILURES)
        self._memory = ScoreMemory()
        self._checks = RepeatabilityChecks(self._model, self._CHECK_SIZE)
        self._label_watches: set[LabelWatch] = set()  # this box's, and any inside `fn`
        self._unsaved: list[tuple[pd.DataFrame, Scores]] = []  # batches that the file still lacks
        self._columns: list[Any] | None = None
        self._lock = threading.RLock()

    @property
    def queries(self) -> int:
        """The number of rows sent to `fn` so far."""
        return self._model.queries

    @queries.setter
    def queries(self, count: int) -> None:
        self._model.queries = count

    @property
    def calls(self) -> int:
        """The number of calls to `fn` so far."""
        return self._model.calls

    @calls.setter
    def calls(self, count: int) -> None:
        self._model.calls = count

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}  # a lock cannot be pickled

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def __call__(self, rows: pd.DataFrame) -> Scores:
        """Score these rows, and query the model only for those that are new.

        Parameters
        ----------
        rows : DataFrame
            The rows to score. Every call must have the same columns, in the same order.

        Returns
        -------
        ndarray
            A float for each row.
        """
        check_columns(self, rows)
        return self._scores(row_keys(rows), rows.take)

    def _scores(self, keys: Keys, rows_at: RowsAt) -> Scores:
        """The scores of the rows with these keys. Only rows that are not in memory are built."""
        if IN_WORKER.get():
            self._check_may_be_copied()
        with self._lock:  # held while the model answers, so that no query is made twice
            self._save()
            self._memory.prepare()
            slots = self._memory.find(keys)
            unknown = np.flatnonzero(slots < 0)
            distinct_unknown = unknown[first_positions(keys[unknown])]

            batch_size = min(self._model.batch_size, rows_at_once(self))
            is_for_a_plan = PLAN_WATCHES.get() is not None
            for batch in in_batches(distinct_unknown, batch_size):
                if len(batch):
                    self._fetch(keys[batch], rows_at(batch).reset_index(drop=True))
                if is_for_a_plan and not self._checks.repeats:
                    self._checks.check_repeats(self._memory, keys, rows_at)

            slots[unknown] = self._memory.find(keys[unknown])
            scores = self._memory.scores_at(slots)
            if ASKING_AGAIN.get() and self._model.max_queries is None:
                self._checks.confirm(keys, scores, rows_at)
            self._model.label_watch.review()
            return scores

    def _check_may_be_copied(self) -> None:
        if self._model.max_queries:
            raise ValueError(NO_SHARED_LIMIT)
        if self._store is None:
            raise ValueError(
                "A BlackBox does not get back the answers of other processes, and would pay for "
                "them again. Give it a cache file, or use n_jobs=1."
            )

    def _fetch(self, keys: Keys, rows: pd.DataFrame) -> None:
        """Put these rows' scores in memory, from the file or else from the model."""
        if self._store is not None:
            stored_scores = self._store.read(rows)
            is_stored = ~np.isnan(stored_scores)
            if not self._checks.matches_store:
                self._checks.check_store(self._store, rows)
            self._model.label_watch.check(rows[is_stored], stored_scores[is_stored])
            self._memory.add(keys[is_stored], stored_scores[is_stored])
            if is_stored.all():
                return
            keys = keys[~is_stored]
            rows = rows[~is_stored].reset_index(drop=True)
            self._store.claim(rows)
        if len(rows) > 1 and len(rows) == self._model.queries_left():
            # Reading an answer can take one more query, so the last row waits for its own call.
            self._query(keys[:-1], rows[:-1])
            self._query(keys[-1:], rows[-1:].reset_index(drop=True))
        else:
            self._query(keys, rows)

    def _query(self, keys: Keys, rows: pd.DataFrame) -> None:
        """Have the model score these rows. The finite scores are kept, even if others fail."""
        sent = rows if self._store is None else rows.copy()  # a model may edit what it is given
        scores = self._model.score(sent)
        is_finite = np.isfinite(scores)
        if self._store is not None:
            self._unsaved.append((rows[is_finite], scores[is_finite]))
        self._memory.add(keys[is_finite], scores[is_finite])
        self._save()
        all_finite(scores, rows)

    def _save(self) -> None:
        """Write new scores to the file. If that fails, as on a full disk, they wait for later."""
        while self._store is not None and self._unsaved:
            rows, scores = self._unsaved[0]
            self._store.write(rows, scores)
            del self._unsaved[0]


class _AutomaticBox(BlackBox):
    """The box that the library puts around a plain model, whose queries the user does not count."""

    _CHECK_SIZE = 16
    _DIAGNOSE_FAILURES = True

    def _check_may_be_copied(self) -> None:
        pass


def _open_store(
    cache: str | os.PathLike[str] | None, name: str | None, function: Decision
) -> Store | None:
    """The cache file, if there is one, under the name that the user gave or else the function's."""
    if cache is None or str(cache).startswith(_SQLITE_IN_MEMORY):
        return None
    inexact_name = name or ""
    if not name and isinstance(function, Service):
        inexact_name = function.inexact_name
    # Every estimator has a `predict`, and a closure has one name whatever it was made from.
    has_telling_name = not ismethod(function) and not getattr(function, "__closure__", None)
    if not name and has_telling_name:
        name = getattr(function, "__name__", None)
    if name in (None, "<lambda>"):
        raise ValueError("A cache needs to know whose answers it holds: pass name='my model'.")
    return Store(cache, str(name), inexact_name)


# The library's own access to a box. These are not methods, so that users see a plain function.


def as_black_box(decision: Decision) -> BlackBox:
    """The user's box, or else a new one, since a plain model may be retrained between calls."""
    return decision if isinstance(decision, BlackBox) else _AutomaticBox(decision)


def unboxed(model: Any) -> Any:
    """The model inside any number of boxes."""
    return unboxed(model._fn) if isinstance(model, BlackBox) else model


def answers_for(box: BlackBox, decision: Decision) -> bool:
    """Whether this box is the decision function, or wraps it."""
    return decision is box or decision is box._fn


def scores_of(box: BlackBox, rows: pd.DataFrame) -> Scores:
    """`box(rows)` as part of a plan: the model is checked, and labels are judged later."""
    return run_with(PLAN_WATCHES, box._label_watches, box, rows)


def scores_by_key(box: BlackBox, keys: Keys, rows_at: RowsAt, companions: Companions) -> Scores:
    """`scores_of` for a caller who has the rows' keys, and can build any of the rows on demand.

    `companions` gives the rows to mix in, if the box has yet to check its model.
    """
    score = partial(run_with, PLAN_WATCHES, box._label_watches, box._scores, keys, rows_at)
    return run_with(COMPANIONS, companions, score)


def ask_again(box: BlackBox, rows: pd.DataFrame) -> None:
    """Raise an error if these rows' scores do not repeat. A box with a query limit skips this."""
    run_with(ASKING_AGAIN, True, scores_of, box, rows)


def suspects(box: BlackBox, *, clearly: bool = False) -> list[LabelWatch]:
    """The watches whose answers have looked like class labels."""
    watches = tuple(box._label_watches)  # a copy, since another thread may add one
    return [watch for watch in watches if watch.is_suspect(clearly=clearly)]


def is_single(box: BlackBox) -> bool:
    """Whether the scores so far are in single precision, which is float32."""
    return box._memory.holds_float32()


def check_columns(box: BlackBox, rows: pd.DataFrame) -> None:
    """Raise an error unless these are the columns that the box saw first. Keys omit their names."""
    columns = list(rows.columns)
    box._columns = box._columns or columns
    if box._columns != columns:
        raise ValueError(f"This BlackBox scores {box._columns}, not {columns}.")


def rows_at_once(box: BlackBox) -> int:
    """How many of the rows that this box scores may be built at one time."""
    width = len(box._columns) if box._columns else 1
    return max(1, _MOST_CELLS // width)
