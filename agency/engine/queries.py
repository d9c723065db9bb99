"""Scores rows for a group of people, and counts each person's queries."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import (
    Counts,
    Keys,
    Mask,
    PersonIds,
    Positions,
    Scores,
    StateIds,
    first_of_each,
    rank_within,
)
from agency._util.key_table import KeyTable
from agency._util.keys import mix, row_keys
from agency.engine.answers import check_labels
from agency.engine.companions import companions_of
from agency.engine.graph import Graph
from agency.engine.ties import tie_watch
from agency.models.black_box import check_columns, scores_by_key, suspects


class Queries:
    """Every row that a policy scores goes through here, and is charged to some person's account.

    A row counts as one query for each person who asks for it, whether or not a cache answers. So
    `counts` is what each person would have paid alone, and does not depend on the others.

    Parameters
    ----------
    accounts : (people,), optional
        Each person's account. People who share one pool their queries. By default there is one.
    reach : float, optional
        The threshold. Rows that score exactly this are kept for `check_ties`.
    """

    def __init__(
        self, graph: Graph, accounts: Positions | None = None, reach: float | None = None
    ) -> None:
        self._ties = tie_watch(graph.mdp, graph.box, reach)
        self._accounts = np.zeros(1, int) if accounts is None else accounts
        self._graph = graph
        self._asked = KeyTable()  # of (row, account)
        self._counts = np.zeros(len(self._accounts))

    @property
    def counts(self) -> Counts:
        """Each person's queries so far."""
        return self._counts[self._accounts]

    def among(self, people: PersonIds) -> "Queries":
        """The accounts of these people, who are numbered anew."""
        fewer = copy.copy(self)
        fewer._accounts = self._accounts[people]
        return fewer

    def pooled(self) -> "Queries":
        """One new account for all of these people. Ties are still noted in the same place."""
        pooled = Queries(self._graph, np.zeros_like(self._accounts))
        pooled._ties = self._ties
        return pooled

    def add(self, person: PersonIds, queries: Counts | None = None) -> None:
        """Charge one query, or so many `queries`, for each entry of `person`."""
        self._counts += np.bincount(self._accounts[person], queries, len(self._counts))

    def of_states(self, person: PersonIds | int, state: StateIds) -> Scores:
        """The scores of the rows that the model sees in these states."""
        keys = self._graph.row_keys(state)
        self.charge(person, keys)
        return self._scores(keys, lambda at: self._graph.observe(state[at]))

    def uncounted(self, state: StateIds) -> Scores:
        """As `of_states`, at nobody's expense."""
        return self._scores(self._graph.row_keys(state), lambda at: self._graph.observe(state[at]))

    def of_last_states(self, state: StateIds) -> Scores:
        """As `of_states`, for a call that will ask nothing more, so its answers can be checked."""
        scores = self.of_states(0, state)
        check_labels(self._graph.mdp, self._graph.box)
        self.check_ties()
        return scores

    def check_ties(self) -> None:
        """Raise an error if `reach` leaves out rows that are at a classifier's own threshold."""
        if self._ties is not None:
            self._ties.check()

    def of_rows(self, person: PersonIds | int, rows: pd.DataFrame) -> tuple[Scores, Keys]:
        """The scores of any rows, such as an explainer's samples, and their keys for `charge`."""
        scores, keys = self.shared(rows)
        self.charge(person, keys)
        return scores, keys

    def shared(self, rows: pd.DataFrame) -> tuple[Scores, Keys]:
        """As `of_rows`, for a policy that works out each person's share of the queries itself."""
        check_columns(self._graph.box, rows)
        keys = row_keys(rows)
        return self._scores(keys, rows.take), keys

    def _scores(self, keys: Keys, rows_at: Callable[[Positions], pd.DataFrame]) -> Scores:
        companions = partial(companions_of, self._graph.mdp)
        scores = scores_by_key(self._graph.box, keys, rows_at, companions)
        if suspects(self._graph.box, clearly=True):  # so that no more labels are paid for
            check_labels(self._graph.mdp, self._graph.box)
        if self._ties is not None:
            self._ties.note(keys, scores, rows_at)
        return scores

    def charge(self, person: PersonIds | int, keys: Keys) -> None:
        """Count rows without scoring them, as when an answer is passed on to another person."""
        _, new = self._asked.add(mix(keys, self._accounts[person]))
        self.add(np.broadcast_to(person, keys.shape)[new])

    def affordable(self, person: PersonIds, state: StateIds, query_limit: Counts) -> Mask:
        """Which states can be scored, first come first served, within each person's limit."""
        keys = mix(self._graph.row_keys(state), self._accounts[person])
        is_affordable = self._asked.find(keys) >= 0  # a row that is paid for already is free
        new = np.flatnonzero(~is_affordable)
        new = new[np.argsort(person[new], kind="stable")]
        row, first = first_of_each(keys[new])
        payer = person[new[first]]
        queries_left = query_limit - self.counts
        is_within_limit = rank_within(payer) + 1 <= queries_left[payer]
        is_affordable[new] = is_within_limit[row]
        return is_affordable
