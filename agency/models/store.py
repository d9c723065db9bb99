"""The query cache on disk. docs/remote.md specifies the format."""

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

from agency._util.arrays import Array

_APPLICATION_ID = 0x41474359  # "AGCY"
_FORMAT_VERSION = 1
_LOCK_SECONDS = 60  # the longest wait for another process's write
_OWNER_ONLY = 0o600  # the file holds people's rows
_IN_JSON = (float, int, str, type(None), np.number, np.bool_)
_PRINTED_WHOLE = (date, time, timedelta, Decimal, pd.Period, pd.Interval)


def plain_rows(rows: pd.DataFrame, missing: float | None = None) -> list[list[Any]]:
    """Cells as Python values, with floats at full precision. The cache's keys use the default."""
    return rows.astype(object).where(rows.notna(), missing).to_numpy().tolist()


def _plain(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.generic | np.ndarray) else str(cell)


# One encoder serves every row, since `json.dumps` would build a new one for each.
to_json = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


class Store:
    """One named model's answers in a SQLite file. Reading it needs no write access.

    An early file, begun by the first release, knows its rows only by how they print, and
    may know its model as `early_name`.
    """

    def __init__(self, path: str | os.PathLike[str], name: str, early_name: str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            self.path.touch(_OWNER_ONLY)
            self.path.chmod(_OWNER_ONLY)
        if self._transact(_is_empty):
            self._transact(_create, name)
        meta = self._transact(self._meta)
        self._is_early = "exact" not in meta
        if not (self._is_early and meta.get("model") == early_name):
            self._check("model", name)

    def read(self, rows: pd.DataFrame) -> Array:
        """The stored scores, NaN where there is none."""
        scores = self._transact(_select, self._keys(rows))
        self._check("columns", to_json(list(rows.columns)))
        return scores

    def is_unused(self) -> bool:
        return not self._transact(_spread, 1)

    def sample(self, like: pd.DataFrame, count: int) -> pd.DataFrame:
        """Stored rows from all over the file, rebuilt with the dtypes of `like`.

        The file does not keep all of every cell, so a row counts only if it is found again. Stored
        rows of `like` make up the number.
        """
        texts = self._transact(_spread, count)
        rebuilt = (row for text in texts if (row := _rebuilt(text, like)) is not None)
        found = [row for row in rebuilt if np.isfinite(self.read(row)).all()]
        own = like[np.isfinite(self.read(like))].head(count - len(found))
        return pd.concat([*found, own], ignore_index=True)

    def claim(self, rows: pd.DataFrame) -> None:
        """Fail now, before these rows are paid for, if their answers cannot be stored."""
        columns = to_json(list(rows.columns))
        self._transact(_insert, "meta", [("columns", columns)])
        self._check("columns", columns)

    def write(self, rows: pd.DataFrame, scores: Array) -> None:
        keys = [exact for exact, _ in self._keys(rows)]
        self._transact(_insert, "answers", zip(keys, scores.tolist(), strict=True))

    def _keys(self, rows: pd.DataFrame) -> list[tuple[str, str]]:
        """For each row, the key to store it under, and the key that it may have had earlier."""
        keys = []
        for row in plain_rows(rows):
            text, kinds = _text(row), _kinds(row)
            # In an early file a bare text may be any row that prints so, and none is added.
            exact = text + to_json(kinds) if kinds or self._is_early else text
            keys.append((exact, text if self._is_early else exact))
        return keys

    def _transact(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """No connection is kept, so a Store can be pickled, and a Ctrl-C leaves no lock behind."""
        try:
            with closing(sqlite3.connect(self.path, timeout=_LOCK_SECONDS)) as db, db:
                return work(db, *arguments)
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot use {self.path} as a query cache: {error}.") from None

    def _check(self, key: str, value: str) -> None:
        if (held := self._transact(self._meta).get(key, value)) != value:
            raise ValueError(
                f"{self.path} holds answers for the {key} {held}, not {value}. Use another file."
            )

    def _meta(self, db: sqlite3.Connection) -> dict[str, str]:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ValueError(f"{self.path} is a database, but not an agency query cache.")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version != _FORMAT_VERSION:
            raise ValueError(
                f"{self.path} has cache format {version}, and this release reads "
                f"format {_FORMAT_VERSION}. Upgrade agency-incentives."
            )
        return dict(db.execute("SELECT key, value FROM meta"))


def _is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM sqlite_master").fetchall()


def _create(db: sqlite3.Connection, name: str) -> None:
    db.execute("BEGIN IMMEDIATE")
    if _is_empty(db):  # another process may have got here first
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
        db.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        db.execute("CREATE TABLE answers (row TEXT PRIMARY KEY, score REAL NOT NULL) WITHOUT ROWID")
        _insert(db, "meta", [("model", name), ("exact", "1")])


def _insert(db: sqlite3.Connection, table: str, pairs: Iterable[tuple[str, Any]]) -> None:
    db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", pairs)


def _select(db: sqlite3.Connection, keys: list[tuple[str, str]]) -> Array:
    db.execute("BEGIN")  # one shared lock for the whole batch
    query = "SELECT score FROM answers WHERE row = ? OR row = ?"
    return np.array([db.execute(query, pair).fetchone() or [np.nan] for pair in keys]).ravel()


def _spread(db: sqlite3.Connection, count: int) -> list[str]:
    [(stored,)] = db.execute("SELECT count(*) FROM answers")
    places = np.linspace(0, stored - 1, min(count, stored)).astype(int).tolist()
    return [db.execute("SELECT row FROM answers LIMIT ?, 1", [at]).fetchone()[0] for at in places]


def _rebuilt(text: str, like: pd.DataFrame) -> pd.DataFrame | None:
    cells, _ = json.JSONDecoder().raw_decode(text)
    for cell, (_, column) in zip(cells, like.items(), strict=True):
        if column.dtype == object and not all(isinstance(c, str) for c in (cell, *column.dropna())):
            return None
        if column.dtype == "category" and cell not in [None, *column.cat.categories]:
            return None
    try:
        return pd.DataFrame([cells], columns=like.columns).astype(like.dtypes)
    except (NotImplementedError, OverflowError, TypeError, ValueError):
        return None


def _text(row: list[Any]) -> str:
    # 3.0 is written as 3, so that a column read once as float and once as int hits the same rows.
    return to_json([int(c) if isinstance(c, float) and c.is_integer() else c for c in row])


def _kinds(row: list[Any]) -> dict[int, str]:
    """By position, what tells each cell that JSON lacks from others that print as it does."""
    return {
        position: type(cell).__name__ if isinstance(cell, _PRINTED_WHOLE) else joblib.hash(cell)
        for position, cell in enumerate(row)
        if not isinstance(cell, _IN_JSON)
    }
