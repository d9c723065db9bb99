"""Sends a `BlackBox`'s rows to its model, counts them, and enforces the query limit."""

import os
from typing import Any

import numpy as np
import pandas as pd

from agency._util.arrays import Scores
from agency._util.checks import in_row_order
from agency.models.arrays import check_takes_tables
from agency.models.labels import LabelWatch, label_cure
from agency.models.remote import Service
from agency.models.scores import Decision, as_scores

NO_SHARED_LIMIT = "max_queries cannot be kept across processes. Use n_jobs=1."


class QueryLimitError(RuntimeError):
    """A `BlackBox` would have to make more queries than its `max_queries`."""


class MeteredModel:
    """A decision function whose queries are counted. It remembers no scores.

    With `diagnose_failures`, a `predict` that fails is tried again on an array, for the sake of a
    better error message. That query is not counted.
    """

    def __init__(
        self, function: Decision, max_queries: int | None, batch_size: int, diagnose_failures: bool
    ) -> None:
        self.max_queries = max_queries
        self.batch_size = batch_size
        self.queries = 0
        self.calls = 0
        if isinstance(function, Service):
            # One request at a time, so that the box keeps the answers as each request ends.
            self._function: Decision = function.one_request
            self.label_watch = LabelWatch(function.label_watch.cure)
        else:
            self._function = function
            self.label_watch = LabelWatch(label_cure(function))
        self._diagnose_failures = diagnose_failures
        self._process_id = os.getpid()
        self._single_row_answer: Any = None

    def queries_left(self) -> float:
        return np.inf if self.max_queries is None else self.max_queries - self.queries

    def score(self, rows: pd.DataFrame) -> Scores:
        """Score one batch, and watch for class labels. A score may be NaN."""
        answer = self._answer_in_row_order(rows)
        self.label_watch.check(rows, answer)
        return as_scores(answer, len(rows))

    def probe(self, rows: pd.DataFrame) -> Scores:
        """Score any number of rows for a check, which only compares them. A score may be NaN."""
        scores = []
        for start in range(0, len(rows), self.batch_size):
            batch = rows.iloc[start : start + self.batch_size].reset_index(drop=True)
            scores.append(as_scores(self._answer_in_row_order(batch), len(batch)))
        return np.concatenate(scores)

    def _answer_in_row_order(self, rows: pd.DataFrame) -> Any:
        """The model's raw answer. If its index is shuffled, reading it takes one more query."""

        def answer_for(part: slice) -> Any:
            if part == slice(None):
                return self._send(rows)
            # A single row shows how the function indexes its answers, so once is enough.
            if self._single_row_answer is None:
                self._single_row_answer = self._send(rows.iloc[part].reset_index(drop=True))
            return self._single_row_answer

        return in_row_order(answer_for)

    def _send(self, rows: pd.DataFrame) -> Any:
        self._count(len(rows))
        try:
            return self._function(rows)
        except Exception:
            if self._diagnose_failures and getattr(self._function, "__name__", "") == "predict":
                check_takes_tables(self._function, rows, "{}")
            raise

    def _count(self, queries: int) -> None:
        """Count one call of this many queries, or raise an error if the limit forbids it."""
        if self.max_queries and os.getpid() != self._process_id:
            raise ValueError(NO_SHARED_LIMIT)
        if queries > self.queries_left():
            raise QueryLimitError(
                f"{queries} more queries would exceed max_queries={self.max_queries}; "
                f"{self.queries} have been made. Raise the limit, or use MCTS with fewer queries."
            )
        self.queries += queries
        self.calls += 1
