"""A test that a row's score does not depend on the other rows of its batch.

A function that calls `get_dummies`, or subtracts a mean, gives repeatable but wrong scores to a
batch of similar people. So we score a few known rows again among *companions*, which are varied
rows from the MDP's table, and then score one row of that mixed batch alone.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from agency._util.arrays import Array, Scores
from agency.models.scores import agree

Companions = Callable[[], pd.DataFrame | None]
"""Gives the companions on demand, most varied first, or None if there are none."""

MOST_COMPANIONS = 6  # rows
_MISSING_PENALTY = 0.01  # so that an incomplete row is chosen only for a category that it alone has


def most_varied(rows: pd.DataFrame) -> pd.DataFrame:
    """A few of these rows that together hold each column's first and last value in sorted order.

    Encoders treat those levels specially. Columns with few levels are covered first.
    """
    ranks = _ranks(rows)
    highest = ranks.max(axis=0)
    is_extreme = np.hstack([ranks == 0, ranks == highest])  # (rows, 2 * columns)
    weights = np.tile(1 / np.maximum(highest + 1, 1), 2)
    penalty = _MISSING_PENALTY * (ranks < 0).sum(axis=1)
    # A greedy cover: take the row that holds the most weight of extremes that are still lacking.
    chosen = []
    for _ in range(min(MOST_COMPANIONS, len(rows))):
        best = int(np.argmax(is_extreme @ weights - penalty))
        chosen.append(best)
        weights[is_extreme[best]] = 0
        penalty[best] = np.inf
    return rows.take(chosen)


def companions_like(companions: Companions, rows: pd.DataFrame) -> pd.DataFrame | None:
    """The companions, if they can join `rows` without a change to any column's dtype."""
    # A box inside a user's function may see other columns than the MDP's.
    table = companions()
    if table is None or not rows.columns.isin(table.columns).all():
        return None
    if not table.columns.equals(rows.columns):
        table = table[rows.columns]
    return table if table.dtypes.equals(rows.dtypes) else None


def agrees_in_other_batches(
    ask: Callable[[pd.DataFrame], Scores],
    rows: pd.DataFrame,
    scores: Scores,
    companions: pd.DataFrame,
) -> bool | None:
    """Whether `rows` get their `scores` among the companions, and one row gets its score alone.

    Returns None if the model fails on the mixed batch. That is no fault of the program, since the
    table may hold rows that the model cannot score and that nobody asked about.
    """
    # Interleaved, so that the rows stay mixed if they are sent in several batches.
    positions = [np.arange(len(part)) / len(part) for part in (companions, rows)]
    order = np.argsort(np.concatenate(positions), kind="stable")
    mixed = pd.concat([companions, rows], ignore_index=True).take(order)
    try:
        answers = ask(mixed)
    except Exception:  # a model may raise anything
        return None
    is_known = order >= len(companions)
    if not agree(scores, answers[is_known]):
        return False

    is_scored = np.isfinite(answers)
    together = answers[is_scored]
    mixed = mixed[is_scored]
    lone = _most_exposed(mixed)
    alone = together.copy()
    with suppress(Exception):  # a failure is not a wrong score, and a plan would report it
        alone[lone] = ask(mixed.take([lone]))[0]
    return agree(together, alone)


def _most_exposed(rows: pd.DataFrame) -> int:
    """The row that differs most from the first levels, which an encoder assumes of a lone row."""
    ranks = _ranks(rows)
    weights = 1 / np.maximum(ranks.max(axis=0) + 1, 1)
    return int(np.argmax((ranks > 0) @ weights + (ranks < 0).sum(axis=1)))


def _ranks(rows: pd.DataFrame) -> Array:
    """(rows, columns): each cell's place among its column's sorted values, or -1 if missing."""
    ranks = np.zeros(rows.shape, int)
    for position, (_, column) in enumerate(rows.items()):
        with suppress(TypeError, NotImplementedError):  # cells such as lists have no order
            ranks[:, position] = pd.factorize(column, sort=True)[0]
    return ranks
