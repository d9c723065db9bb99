"""Checks that a model always gives a row the same score, which every plan relies on.

A `BlackBox` spends a few queries on scoring known rows again. That catches a model that answers at
random, one that scores a row by the others in its batch, and one that has changed since its cache
file was written. Where it can, a check mixes in *companions*, which are varied rows from the MDP's
table: see `batches.py`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from agency._util.arrays import Keys, Positions, Scores, first_positions, in_batches
from agency.models.batches import agrees_in_other_batches, companions_like
from agency.models.context import COMPANIONS
from agency.models.memory import ScoreMemory
from agency.models.metered import MeteredModel
from agency.models.scores import agree, all_finite
from agency.models.store import Store

RowsAt = Callable[[Positions], pd.DataFrame]
"""Builds the rows at these positions of a request, so that the others need never be built."""

_COMPANION_FRACTION = 3 / 8  # of the queries that a check makes
_NOT_REPEATED = (
    "The model gave the same row different scores, so no plan can be trusted. Turn off anything "
    "random, such as dropout, and score a row without the others in its batch. For example, fix "
    "a column's categories before get_dummies, as in rows.astype({column: "
    "pd.CategoricalDtype(levels)}), and work out any mean or scale beforehand."
)


class RepeatabilityChecks:
    """The checks of one model, and which of them it has passed. Each raises an error if it fails.

    `size` is the number of queries that a check normally makes.
    """

    def __init__(self, model: MeteredModel, size: int) -> None:
        self._model = model
        self._size = size
        cannot_check = model.max_queries == 0
        self.matches_store = cannot_check  # it gives the scores that the cache file holds
        self.repeats = cannot_check  # it repeats its scores in another batch
        self._repeats_alone = cannot_check  # it repeats the score of one row at least
        self._confirmed_keys: set[int] = set()

    def check_store(self, store: Store, like: pd.DataFrame) -> None:
        """Compare the model with a sample of the file's rows, rebuilt with the dtypes of `like`.

        This comes before any score is used or added, so that no file mixes two models' answers.
        """
        if store.is_unused():
            self.matches_store = True
            return
        rows = store.sample(like, self._size)
        if not len(rows):
            return
        # Companions come on top of the stored rows, which alone can show a changed model.
        most_queries = self._size + _other_queries(self._size)
        if not self._passes(rows.take, store.read(rows), self._size, most_queries):
            raise ValueError(
                f"The model no longer gives the answers that the cache {store.path} holds, so "
                "it has changed, answers at random, or scores a row by the others in its "
                "batch. Use another file or, to read this one without asking the model, pass "
                "max_queries=0."
            )
        self.matches_store = True
        # Without companions this said nothing about batches, so the first plan checks again.
        self.repeats = COMPANIONS.get() is not None

    def check_repeats(self, memory: ScoreMemory, keys: Keys, rows_at: RowsAt) -> None:
        """Ask again about some of the rows of this request that have been scored so far."""
        slots = memory.find(keys)
        answered = np.flatnonzero(slots >= 0)
        answered = answered[first_positions(slots[answered])]
        if not len(answered) or (len(answered) == 1 and self._repeats_alone):
            return
        # Half of the rows, in reverse, so that the batch differs from the one that was sent.
        half = answered[: (len(answered) + 1) // 2][::-1]
        scores = memory.scores_at(slots[half])
        most_queries = 1 if self._repeats_alone else self._size
        known_count = max(1, most_queries - _other_queries(most_queries))
        if not self._passes(
            lambda sample: rows_at(half[sample]), scores, known_count, most_queries
        ):
            raise ValueError(_NOT_REPEATED)
        self._repeats_alone = True
        # A single row cannot show whether a score depends on its batch. One more query later will.
        self.repeats = len(answered) > 1

    def confirm(self, keys: Keys, scores: Scores, rows_at: RowsAt) -> None:
        """Ask again about each of these rows, unless its score has been confirmed before."""
        distinct = first_positions(keys)
        new = np.array([row for row in distinct if keys[row] not in self._confirmed_keys])
        if len(new):
            is_same = self._gives_again(lambda sample: rows_at(new[sample]), scores[new], len(new))
            if not is_same:
                raise ValueError(_NOT_REPEATED)
        self._confirmed_keys.update(keys)

    def _passes(self, rows_at: RowsAt, scores: Scores, known_count: int, most_queries: int) -> bool:
        """Whether these known scores repeat, judged by at most `most_queries` queries.

        It sends `known_count` of the known rows among companions, and then one row alone. If
        companions cannot be used, it sends only known rows.
        """
        affordable = int(min(most_queries, self._model.queries_left()))
        companion_count = affordable - known_count - 1
        source = COMPANIONS.get()
        if source is not None and companion_count > 0:
            sample = _evenly_spaced(len(scores), known_count)
            rows = rows_at(sample)
            companions = companions_like(source, rows)
            if companions is not None:
                companions = companions.take(np.arange(companion_count) % len(companions))
                probe = self._model.probe
                verdict = agrees_in_other_batches(probe, rows, scores[sample], companions)
                if verdict is not None:
                    return verdict
        return self._gives_again(rows_at, scores, min(most_queries, self._size))

    def _gives_again(self, rows_at: RowsAt, scores: Scores, most_queries: int) -> bool:
        """Whether a sample of the known rows gets the same scores again.

        If the rows are few, each is sent several times, since one toss of a coin may well agree.
        """
        count = int(np.clip(self._model.queries_left(), 1, most_queries))
        sample = _evenly_spaced(len(scores), count)
        again = []
        for batch in in_batches(sample, self._model.batch_size):
            rows = rows_at(batch).reset_index(drop=True)
            again.append(all_finite(self._model.score(rows), rows))
        return agree(scores[sample], np.concatenate(again))


def _other_queries(size: int) -> int:
    """The queries that a check of this size spends on companions, and on the row sent alone."""
    return int(_COMPANION_FRACTION * size) + 1


def _evenly_spaced(length: int, count: int) -> Positions:
    return np.linspace(0, length - 1, count).round().astype(int)
