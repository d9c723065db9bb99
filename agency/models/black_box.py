"""Query access to a decision function: batch, deduplicate, cache, count."""

import os
import threading
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import partial
from inspect import ismethod
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from agency._util.arrays import Array, first_of_each, grown
from agency._util.checks import check_count, in_row_order
from agency._util.key_table import KeyTable
from agency._util.keys import row_keys
from agency.models.arrays import check_takes_tables
from agency.models.batches import Companions, agrees_in_other_batches, companions_like
from agency.models.labels import SUSPECTS, LabelWatch, label_cure
from agency.models.remote import Service
from agency.models.scores import Decision, agree, all_finite, as_scores
from agency.models.store import Store

Result = TypeVar("Result")

_MOST_REMEMBERED = 8_000_000  # rows kept in memory, at about 50 bytes each
_MOST_CELLS = 10_000_000  # in one table of rows, so that a wide one takes no more memory

_COMPANION_SHARE = 3 / 8  # of the rows that a check sends

_LAST_BITS_OF_SINGLE = 2**29, 2**30, 2**31  # where those of a float32 stand in a float64

# A box may be hidden inside a user's function, so it learns of its caller through these.
_ASKING_AGAIN = ContextVar("these answers are doubted, so memory will not do", default=False)
_IN_WORKER = ContextVar("this box may be a copy in another process", default=False)
_COMPANIONS: ContextVar[Companions | None] = ContextVar("rows of the MDP's table", default=None)
_NO_SHARED_LIMIT = "max_queries cannot be kept across processes. Use n_jobs=1."
_NOT_REPEATED = (
    "The model gave the same row different scores, so no plan can be trusted. Turn off anything "
    "random, such as dropout, and score a row without the others in its batch. For example, fix "
    "a column's categories before get_dummies, as in rows.astype({column: "
    "pd.CategoricalDtype(levels)}), and work out any mean or scale beforehand."
)


class QueryLimitError(RuntimeError):
    """A `BlackBox` would have to score more rows than its `max_queries`."""


class BlackBox:
    """A decision function that remembers its answers and counts its queries.

    `fn` maps a DataFrame to one score a row. With `cache`, answers are also kept in that SQLite
    file, under `name` (by default a plain function's name, or a remote model's address).
    `max_queries` caps the rows sent to `fn`, and `batch_size` the rows in one call.
    The attributes `queries` and `calls` count what was sent. Threads may share a box, and take
    turns at it. After a Ctrl-C it goes on from the answers that it has.

    A box sends 8 more rows, to check that `fn` does not answer at random or by the other rows of a
    batch. Three of them come from the MDP's table, and may be of people who are not advised. If the
    cache holds answers already, the check also compares 8 of those, and sends up to 12 rows in all.
    With no `max_queries`, a box also asks again about the plans that promise most. `max_queries=0`
    reads a cache and asks nothing.

    >>> import pandas as pd
    >>> import agency as ag
    >>> box = ag.BlackBox(lambda rows: rows["x"] * 2)
    >>> box(pd.DataFrame({"x": [1, 2, 1]})).tolist(), box.queries
    ([2.0, 4.0, 2.0], 2)
    """

    _CHECKED_ROWS = 8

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
        if batch_size is None:  # with a cache, a killed run loses at most one batch
            batch_size = getattr(fn, "batch_size", 200_000 if cache is None else 1000)
        check_count("batch_size", batch_size)
        self._fn, self._send_rows, early_name = fn, fn, name or ""
        if isinstance(fn, Service):  # its answers are kept as each request ends
            self._send_rows, early_name = fn.one_request, name or fn.early_name
            batch_size = min(batch_size, fn.batch_size)
        if max_queries is not None:
            check_count("max_queries", max_queries, least=0)
        if str(cache).startswith((":memory:", "file::memory:")):  # SQLite's names for no file
            cache = None
        # Every estimator has a `predict`, and a closure has one name whatever it was made from.
        if not name and not ismethod(fn) and not getattr(fn, "__closure__", None):
            name = getattr(fn, "__name__", None)
        if cache is not None and name in (None, "<lambda>"):
            raise ValueError("A cache needs to know whose answers it holds: pass name='my model'.")
        self.queries = self.calls = 0
        self._max_queries, self._batch_size = max_queries, batch_size
        self._store = None if cache is None else Store(cache, str(name), early_name)
        cure = fn.label_watch.cure if isinstance(fn, Service) else label_cure(fn)
        self._labels = LabelWatch(cure)
        self._watches: set[LabelWatch] = set()  # its own, and any inside `fn`
        self._confirmed: set[int] = set()  # the keys of doubted rows whose answers have repeated
        self._process, self._bits = os.getpid(), 0  # those that are set in any score
        # What is known of the model: that it gave the stored answers, and that it repeats its own.
        self._matches_store = self._repeats = self._repeats_alone = max_queries == 0
        self._unsaved: list[tuple[pd.DataFrame, Array]] = []
        self._columns: list[Any] | None = None
        self._known: KeyTable | None = None  # None while it changes, so a torn one is never read
        self._lone_answer: Any = None
        self._batches: list[Array] = []  # the keys that were answered, to rebuild it from
        self._scores, self._lock = np.empty(1), threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def __call__(self, rows: pd.DataFrame) -> Array:
        self._check_columns(rows)
        return self._answer(row_keys(rows), rows.take)

    def _check_columns(self, rows: pd.DataFrame) -> None:
        self._columns = self._columns or list(rows.columns)
        if self._columns != list(rows.columns):
            raise ValueError(f"This BlackBox scores {self._columns}, not {list(rows.columns)}.")

    def _answer(self, keys: Array, rows_at: Callable[[Array], pd.DataFrame]) -> Array:
        """Scores by row key. Only the rows that are not remembered are ever built."""
        if _IN_WORKER.get():
            self._check_may_be_copied()
        with self._lock:  # held while the model answers, so that no row is paid for twice
            self._save()
            known = self._known_keys()
            places = known.find(keys)
            unknown = np.flatnonzero(places < 0)
            missing = unknown[first_of_each(keys[unknown])[1]]
            size = min(self._batch_size, rows_at_once(self))
            for batch in np.split(missing, range(size, len(missing), size)):
                if len(batch):
                    self._fetch(known, keys[batch], rows_at(batch).reset_index(drop=True))
                if SUSPECTS.get() is not None and not self._repeats:  # a plan is being made
                    self._check_repeats(known.find(keys), rows_at)
            places[unknown] = known.find(keys[unknown])
            scores = self._scores.take(places)
            if _ASKING_AGAIN.get() and self._max_queries is None:
                self._confirm(keys, scores, rows_at)
            self._labels.review()
            return scores

    def _check_may_be_copied(self) -> None:
        if self._max_queries:
            raise ValueError(_NO_SHARED_LIMIT)
        if self._store is None:
            raise ValueError(
                "A BlackBox does not get back the answers of other processes, and would pay for "
                "them again. Give it a cache file, or use n_jobs=1."
            )

    def _known_keys(self) -> KeyTable:
        """The remembered keys: rebuilt after an interruption, and forgotten when too many."""
        if self._known is not None and self._known.size > _MOST_REMEMBERED:
            self._known, self._batches = None, []
        if self._known is None:
            known = KeyTable()
            for keys in self._batches:
                known.add(keys)
            self._known = known
        return self._known

    def _remember(self, known: KeyTable, keys: Array, scores: Array) -> None:
        """A Ctrl-C at any point loses this batch at most."""
        self._known = None
        self._bits |= int(np.bitwise_or.reduce(scores.view(np.uint64)))
        places, _ = known.add(keys)
        self._scores = grown(self._scores, known.size, np.nan)
        self._scores[places] = scores
        self._batches.append(keys)
        self._known = known

    def _fetch(self, known: KeyTable, keys: Array, rows: pd.DataFrame) -> None:
        """Remember these rows' scores, from the file or else from the model."""
        if self._store is not None:
            is_stored = ~np.isnan(stored := self._store.read(rows))
            if not self._matches_store:
                self._check_store(self._store, rows)
            self._labels.check(rows[is_stored], stored[is_stored])
            self._remember(known, keys[is_stored], stored[is_stored])
            if is_stored.all():
                return
            keys, rows = keys[~is_stored], rows[~is_stored].reset_index(drop=True)
            self._store.claim(rows)
        if len(rows) == self._room() > 1:  # reading the answer may take one more query: see `_ask`
            self._pay_for(known, keys[:-1], rows[:-1])
            keys, rows = keys[-1:], rows[-1:].reset_index(drop=True)
        self._pay_for(known, keys, rows)

    def _pay_for(self, known: KeyTable, keys: Array, rows: pd.DataFrame) -> None:
        scores = self._ask(rows if self._store is None else rows.copy())  # a model may edit them
        good = np.isfinite(scores)  # these were paid for, whatever the others are
        if self._store is not None:
            self._unsaved.append((rows[good], scores[good]))
        self._remember(known, keys[good], scores[good])
        self._save()
        all_finite(scores, rows)

    def _save(self) -> None:
        """Answers that the file could not take, as on a full disk, wait for the next call."""
        while self._store is not None and self._unsaved:
            self._store.write(*self._unsaved[0])
            del self._unsaved[0]

    def _room(self) -> float:
        return np.inf if self._max_queries is None else self._max_queries - self.queries

    def _check_store(self, store: Store, like: pd.DataFrame) -> None:
        """It comes before anything is read or added, so that no file mixes two models' answers."""
        if store.is_unused():
            self._matches_store = True
        elif len(rows := store.sample(like, self._CHECKED_ROWS)):
            # Companions come on top of the stored rows, which alone can show a changed model.
            most = self._CHECKED_ROWS + int(_COMPANION_SHARE * self._CHECKED_ROWS) + 1
            if not self._passes_check(rows.take, store.read(rows), self._CHECKED_ROWS, most):
                raise ValueError(
                    f"The model no longer gives the answers that the cache {store.path} holds, so "
                    "it has changed, answers at random, or scores a row by the others in its "
                    "batch. Use another file or, to read this one without asking the model, pass "
                    "max_queries=0."
                )
            self._matches_store = True
            self._repeats = _COMPANIONS.get() is not None  # or else the first plan checks batches

    def _check_repeats(self, places: Array, rows_at: Callable[[Array], pd.DataFrame]) -> None:
        """`places` has each row's number among those that are remembered, or -1."""
        answered = np.flatnonzero(places >= 0)
        answered = answered[first_of_each(places[answered])[1]]
        if not len(answered) or (len(answered) == 1 and self._repeats_alone):
            return
        half = answered[: (len(answered) + 1) // 2][::-1]  # so that the batch differs
        scores, most = self._scores[places[half]], 1 if self._repeats_alone else self._CHECKED_ROWS
        known_rows = max(1, most - int(_COMPANION_SHARE * most) - 1)
        if not self._passes_check(lambda at: rows_at(half[at]), scores, known_rows, most):
            raise ValueError(_NOT_REPEATED)
        # A lone row cannot show whether a score depends on its batch. One more row later will.
        self._repeats_alone, self._repeats = True, len(answered) > 1

    def _confirm(
        self, keys: Array, scores: Array, rows_at: Callable[[Array], pd.DataFrame]
    ) -> None:
        new = np.array([at for at in first_of_each(keys)[1] if keys[at] not in self._confirmed])
        if len(new) and not self._gives_again(lambda at: rows_at(new[at]), scores[new], len(new)):
            raise ValueError(_NOT_REPEATED)
        self._confirmed.update(keys)

    def _passes_check(
        self, rows_at: Callable[[Array], pd.DataFrame], scores: Array, known_rows: int, most: int
    ) -> bool:
        """Whether the scores repeat, by a check that sends at most `most` rows.

        `known_rows` of them have known scores. The rest are companions, and one row that is sent
        alone. Without companions, all of them have known scores.
        """
        spare = int(min(most, self._room())) - known_rows - 1
        source = _COMPANIONS.get()
        if source is not None and spare > 0:
            sample = np.linspace(0, len(scores) - 1, known_rows).round().astype(int)
            rows = rows_at(sample)
            companions = companions_like(source, rows)
            if companions is not None:
                companions = companions.take(np.arange(spare) % len(companions))
                verdict = agrees_in_other_batches(self._probe, rows, scores[sample], companions)
                if verdict is not None:
                    return verdict
        return self._gives_again(rows_at, scores, min(most, self._CHECKED_ROWS))

    def _probe(self, rows: pd.DataFrame) -> Array:
        """Scores that are only compared. They may be NaN, and are not remembered."""
        scores = []
        for start in range(0, len(rows), self._batch_size):
            batch = rows.iloc[start : start + self._batch_size].reset_index(drop=True)
            scores.append(as_scores(self._answers_in_order(batch), len(batch)))
        return np.concatenate(scores)

    def _gives_again(
        self, rows_at: Callable[[Array], pd.DataFrame], scores: Array, most: int
    ) -> bool:
        """Too few rows are each asked several times, since one toss of a coin may well agree."""
        count = int(np.clip(self._room(), 1, most))
        sample = np.linspace(0, len(scores) - 1, count).round().astype(int)
        batches = np.split(sample, range(self._batch_size, count, self._batch_size))
        again = []
        for batch in batches:
            rows = rows_at(batch).reset_index(drop=True)
            again.append(all_finite(self._ask(rows), rows))
        return agree(scores[sample], np.concatenate(again))

    def _ask(self, rows: pd.DataFrame) -> Array:
        answers = self._answers_in_order(rows)
        self._labels.check(rows, answers)
        return as_scores(answers, len(rows))

    def _answers_in_order(self, rows: pd.DataFrame) -> Any:
        def answer(part: slice) -> Any:
            if part == slice(None):
                return self._send(rows)
            if self._lone_answer is None:  # how a function labels its answers is asked only once
                self._lone_answer = self._send(rows.iloc[part].reset_index(drop=True))
            return self._lone_answer

        return in_row_order(answer)

    def _send(self, rows: pd.DataFrame) -> Any:
        count = len(rows)
        if self._max_queries and os.getpid() != self._process:
            raise ValueError(_NO_SHARED_LIMIT)
        if count > self._room():
            raise QueryLimitError(
                f"{count} more rows would pass max_queries={self._max_queries}; "
                f"{self.queries} have been scored. Raise the limit, or use MCTS with fewer queries."
            )
        self.queries += count
        self.calls += 1
        return self._send_rows(rows)


class _OurBox(BlackBox):
    """Around a plain model, whose rows nobody counts."""

    _CHECKED_ROWS = 16

    def _check_may_be_copied(self) -> None:
        pass

    def _send(self, rows: pd.DataFrame) -> Any:
        try:
            return super()._send(rows)
        except Exception:
            if getattr(self._fn, "__name__", "") == "predict":
                check_takes_tables(self._fn, rows, "{}")
            raise


def _being(flag: ContextVar[Any], value: Any, work: Callable[..., Result], *given: Any) -> Result:
    """The flag is set in a copy of the context, so that not even a Ctrl-C can leave it set."""
    context = copy_context()
    context.run(flag.set, value)
    return context.run(work, *given)


def in_worker(work: Callable[..., Result], *given: Any) -> Result:
    """Meanwhile a box refuses to answer if a copy of it would lose answers or pass a limit."""
    return _being(_IN_WORKER, True, work, *given)


def as_black_box(decision: Decision) -> BlackBox:
    """A plain model may be refitted between calls, so its answers are remembered for one only."""
    return decision if isinstance(decision, BlackBox) else _OurBox(decision)


def scores_by_key(
    box: BlackBox, keys: Array, rows_at: Callable[[Array], pd.DataFrame], companions: Companions
) -> Array:
    """`box(rows)` for a caller who has the rows' keys, and can build any of the rows on demand.

    `companions` gives the rows to mix in, if the box has yet to check its model.
    """
    answer = partial(_being, SUSPECTS, box._watches, box._answer, keys, rows_at)
    return _being(_COMPANIONS, companions, answer)


def scores_of(box: BlackBox, rows: pd.DataFrame) -> Array:
    """`box(rows)`, for a plan."""
    return _being(SUSPECTS, box._watches, box, rows)


def ask_again(box: BlackBox, rows: pd.DataFrame) -> None:
    """Refuse a model whose answers for these rows do not repeat, unless its box has a limit."""
    _being(_ASKING_AGAIN, True, scores_of, box, rows)


def suspects(box: BlackBox, *, clearly: bool = False) -> list[LabelWatch]:
    """The watches whose answers have looked like labels."""
    return [watch for watch in tuple(box._watches) if watch.is_suspect(clearly=clearly)]


def is_single(box: BlackBox) -> bool:
    """Whether the scores use all of a float32's digits, and no more. A cache keeps no dtype."""
    return box._bits & -box._bits in _LAST_BITS_OF_SINGLE


def check_columns(box: BlackBox, rows: pd.DataFrame) -> None:
    """Keys leave out the columns' names, so a box must always be shown the same ones."""
    box._check_columns(rows)


def rows_at_once(box: BlackBox) -> int:
    """How many of the rows that this box scores may be built at one time."""
    return max(1, _MOST_CELLS // len(box._columns or [None]))


def unboxed(model: Any) -> Any:
    return unboxed(model._fn) if isinstance(model, BlackBox) else model


def answers_for(box: BlackBox, decision: Decision) -> bool:
    return decision is box or decision is box._fn
