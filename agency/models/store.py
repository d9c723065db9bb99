"""The query cache on disk, which is a SQLite file. docs/remote.md specifies the format.

The table `answers` maps each row's key to its score. A key starts with the row's *text*, which is
its cells as a JSON list. Cells that JSON lacks may print alike, as Decimal("1.5") and "1.5" do, so
a *type tag* can follow to tell them apart, as in `[3,"1.5"]{"1":"Decimal"}`.

The format has two kinds of file, with or without the marker `exact` in the table `meta`:

                          exact                       inexact
    a key with no tag     is a row of JSON values     answers for any row with that text
    a new row's tag       is left out if empty        is always written, even if empty
    the model's name      is `name`                   is `name` or `inexact_name`

A file that this module creates is exact.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from agency._util.arrays import Scores
from agency.models.json_rows import plain_rows, to_json

_APPLICATION_ID = 0x41474359  # "AGCY"
_FORMAT_VERSION = 1
_LOCK_SECONDS = 60  # the longest wait for another process's write
_OWNER_ONLY = 0o600  # the file's permissions, since it holds people's rows
_JSON_TYPES = (float, int, str, type(None), np.number, np.bool_)  # cells that need no tag
# Cells whose text gives their whole value, so that the name of their type is enough of a tag.
_FULLY_PRINTED_TYPES = (date, time, timedelta, Decimal, pd.Period, pd.Interval)


class Store:
    """One named model's scores in a SQLite file. Reading it needs no write access."""

    def __init__(self, path: str | os.PathLike[str], name: str, inexact_name: str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        is_empty_file = self.path.is_file() and not self.path.stat().st_size
        if is_empty_file or not self.path.exists():
            self.path.touch(_OWNER_ONLY)
            self.path.chmod(_OWNER_ONLY)
        if self._transact(_has_no_tables):
            self._transact(_create_tables, name)
        meta = self._transact(self._read_meta)
        self._is_exact = "exact" in meta
        if self._is_exact or meta.get("model") != inexact_name:
            self._check_meta("model", name)

    def read(self, rows: pd.DataFrame) -> Scores:
        """The stored scores, with NaN where there is none."""
        scores = self._transact(_select_scores, self._keys(rows))
        self._check_meta("columns", to_json(list(rows.columns)))
        return scores

    def is_unused(self) -> bool:
        return not self._transact(_evenly_spaced_keys, 1)

    def sample(self, like: pd.DataFrame, count: int) -> pd.DataFrame:
        """Up to `count` stored rows from all over the file, rebuilt with the dtypes of `like`.

        A key does not keep all of every cell, so a rebuilt row counts only if it is found again.
        Any rows of `like` that are stored make up the number.
        """
        found = []
        for key in self._transact(_evenly_spaced_keys, count):
            row = _rebuilt_row(key, like)
            if row is not None and np.isfinite(self.read(row)).all():
                found.append(row)
        is_stored = np.isfinite(self.read(like))
        fillers = like[is_stored].head(count - len(found))
        return pd.concat([*found, fillers], ignore_index=True)

    def claim(self, rows: pd.DataFrame) -> None:
        """Record these rows' columns. If their scores cannot be stored, this fails beforehand."""
        columns = to_json(list(rows.columns))
        self._transact(_insert, "meta", [("columns", columns)])
        self._check_meta("columns", columns)

    def write(self, rows: pd.DataFrame, scores: Scores) -> None:
        keys = [key for key, _ in self._keys(rows)]
        self._transact(_insert, "answers", zip(keys, scores.tolist(), strict=True))

    def _keys(self, rows: pd.DataFrame) -> list[tuple[str, str]]:
        """For each row, the key to write it under, and a second key that also answers for it."""
        keys = []
        for cells in plain_rows(rows):
            text = _text(cells)
            tag = _type_tag(cells)
            if self._is_exact:
                key = text + to_json(tag) if tag else text
                keys.append((key, key))
            else:
                keys.append((text + to_json(tag), text))
        return keys

    def _transact(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Call `work(connection, *arguments)` in one transaction.

        No connection is kept, so a Store can be pickled, and a Ctrl-C leaves no lock behind.
        """
        try:
            with closing(sqlite3.connect(self.path, timeout=_LOCK_SECONDS)) as db, db:
                return work(db, *arguments)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot use {self.path} as a query cache: {error}.") from None

    def _check_meta(self, key: str, expected: str) -> None:
        """Raise an error if the file records another value for this key."""
        recorded = self._transact(self._read_meta).get(key, expected)
        if recorded != expected:
            raise ValueError(
                f"{self.path} holds answers for the {key} {recorded}, not {expected}. "
                "Use another file."
            )

    def _read_meta(self, db: sqlite3.Connection) -> dict[str, str]:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{self.path} is a database, but not an agency query cache.")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version != _FORMAT_VERSION:
            raise ValueError(
                f"{self.path} has cache format {version}, and this release reads "
                f"format {_FORMAT_VERSION}. Upgrade agency-incentives."
            )
        return dict(db.execute("SELECT key, value FROM meta"))


def _has_no_tables(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM sqlite_master").fetchall()


def _create_tables(db: sqlite3.Connection, name: str) -> None:
    db.execute("BEGIN IMMEDIATE")
    if _has_no_tables(db):  # another process may have got here first
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
        db.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        db.execute("CREATE TABLE answers (row TEXT PRIMARY KEY, score REAL NOT NULL) WITHOUT ROWID")
        _insert(db, "meta", [("model", name), ("exact", "1")])


def _insert(db: sqlite3.Connection, table: str, pairs: Iterable[tuple[str, Any]]) -> None:
    db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", pairs)


def _select_scores(db: sqlite3.Connection, key_pairs: list[tuple[str, str]]) -> Scores:
    db.execute("BEGIN")  # one shared lock for the whole batch
    query = "SELECT score FROM answers WHERE row = ? OR row = ?"
    records = [db.execute(query, pair).fetchone() or [np.nan] for pair in key_pairs]
    return np.array(records).ravel()


def _evenly_spaced_keys(db: sqlite3.Connection, count: int) -> list[str]:
    stored_count = db.execute("SELECT count(*) FROM answers").fetchone()[0]
    offsets = np.linspace(0, stored_count - 1, min(count, stored_count)).astype(int)
    query = "SELECT row FROM answers LIMIT ?, 1"
    return [db.execute(query, [offset]).fetchone()[0] for offset in offsets.tolist()]


def _rebuilt_row(key: str, like: pd.DataFrame) -> pd.DataFrame | None:
    """The row that a key's text describes, or None if the dtypes of `like` cannot restore it."""
    cells, _ = json.JSONDecoder().raw_decode(key)
    for cell, (_, column) in zip(cells, like.items(), strict=True):
        if column.dtype == object:
            is_text = all(isinstance(value, str) for value in (cell, *column.dropna()))
            if not is_text:
                return None
        if column.dtype == "category" and cell not in [None, *column.cat.categories]:
            return None
    try:
        return pd.DataFrame([cells], columns=like.columns).astype(like.dtypes)
    except (NotImplementedError, OverflowError, TypeError, ValueError):
        return None


def _text(cells: list[Any]) -> str:
    # 3.0 is written as 3, so that a column read once as float and once as int hits the same rows.
    values = [
        int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells
    ]
    return to_json(values)


def _type_tag(cells: list[Any]) -> dict[int, str]:
    """For each cell that JSON lacks, by position, what tells it from others that print alike."""
    tag = {}
    for position, cell in enumerate(cells):
        if isinstance(cell, _JSON_TYPES):
            continue
        if isinstance(cell, _FULLY_PRINTED_TYPES):
            tag[position] = type(cell).__name__
        else:
            tag[position] = joblib.hash(cell)
    return tag
