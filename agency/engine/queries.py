"""The one door to the model. Every row goes through it, and is counted in some account."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from agency._util.arrays import Array, first_of_each, rank_within
from agency._util.key_table import KeyTable
from agency._util.keys import mix, row_keys
from agency.engine.answers import check_labels
from agency.engine.companions import companions_of
from agency.engine.graph import Graph
from agency.engine.ties import tie_watch
from agency.models.black_box import check_columns, scores_by_key, suspects


class Queries:
    """The accounts of a group of people, who are numbered from 0.

    A row counts once for each person who asks for it, whether or not a cache answers. So
    `counts` is what each person would have paid alone, and does not depend on the others.
    `accounts` has each person's account, and people who share one pool their rows.
    With `reach`, rows that tie with it are kept for `check_ties`.
    """

    def __init__(
        self, graph: Graph, accounts: Array | None = None, reach: float | None = None
    ) -> None:
        self._ties = tie_watch(graph.mdp, graph.box, reach)
        self._accounts = np.zeros(1, int) if accounts is None else accounts
        self._graph, self._asked, self._counts = graph, KeyTable(), np.zeros(len(self._accounts))

    @property
    def counts(self) -> Array:
        return self._counts[self._accounts]

    def among(self, people: Array) -> "Queries":
        """The accounts of these people, who are numbered anew."""
        fewer = copy.copy(self)
        fewer._accounts = self._accounts[people]
        return fewer

    def pooled(self) -> "Queries":
        """One new account for all of these people. Ties are still noted in the same place."""
        pooled = Queries(self._graph, np.zeros_like(self._accounts))
        pooled._ties = self._ties
        return pooled

    def add(self, person: Array, rows: Array | None = None) -> None:
        self._counts += np.bincount(self._accounts[person], rows, len(self._counts))

    def of_states(self, person: Array | int, state: Array) -> Array:
        """The scores of the rows that the model sees in these states."""
        keys = self._graph.row_keys(state)
        self.charge(person, keys)
        return self._scores(keys, lambda at: self._graph.observe(state[at]))

    def uncounted(self, state: Array) -> Array:
        """The same, at nobody's expense."""
        return self._scores(self._graph.row_keys(state), lambda at: self._graph.observe(state[at]))

    def of_last_states(self, state: Array) -> Array:
        """The same for a call that will ask nothing more, so that its answers can be judged."""
        scores = self.of_states(0, state)
        check_labels(self._graph.mdp, self._graph.box)
        self.check_ties()
        return scores

    def check_ties(self) -> None:
        """Raise an error if `reach` leaves out rows that are at a classifier's own threshold."""
        if self._ties is not None:
            self._ties.check()

    def of_rows(self, person: Array | int, rows: pd.DataFrame) -> tuple[Array, Array]:
        """The scores of any rows, such as an explainer's samples, and their keys for `charge`."""
        scores, keys = self.shared(rows)
        self.charge(person, keys)
        return scores, keys

    def shared(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        """The same, for a policy that works out each person's share of the rows itself."""
        check_columns(self._graph.box, rows)
        keys = row_keys(rows)
        return self._scores(keys, rows.take), keys

    def _scores(self, keys: Array, rows_at: Callable[[Array], pd.DataFrame]) -> Array:
        companions = partial(companions_of, self._graph.mdp)
        scores = scores_by_key(self._graph.box, keys, rows_at, companions)
        if suspects(self._graph.box, clearly=True):  # so that no more labels are paid for
            check_labels(self._graph.mdp, self._graph.box)
        if self._ties is not None:
            self._ties.note(keys, scores, rows_at)
        return scores

    def charge(self, person: Array | int, keys: Array) -> None:
        """Count rows without scoring them, as when an answer is passed on to another person."""
        _, new = self._asked.add(mix(keys, self._accounts[person]))
        self.add(np.broadcast_to(person, keys.shape)[new])

    def affordable(self, person: Array, state: Array, limit: Array) -> Array:
        """Which states can be scored, first come first served, within each person's `limit`."""
        keys = mix(self._graph.row_keys(state), self._accounts[person])
        answered = self._asked.find(keys) >= 0
        new = np.flatnonzero(~answered)
        new = new[np.argsort(person[new], kind="stable")]
        row, first = first_of_each(keys[new])
        payer = person[new[first]]
        answered[new] = (rank_within(payer) + 1 <= (limit - self.counts)[payer])[row]
        return answered
