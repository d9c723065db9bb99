"""The query cache on disk. docs/remote.md specifies the format."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agency._keys import Array

_APPLICATION_ID = 0x41474359  # "AGCY"
_FORMAT_VERSION = 1


def plain_rows(rows: pd.DataFrame) -> list[list[Any]]:
    """Cells as Python values, floats at full precision and missing ones as None."""
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()


def to_json(value: Any) -> str:
    def plain(cell: Any) -> Any:
        return cell.tolist() if isinstance(cell, np.generic | np.ndarray) else str(cell)

    return json.dumps(value, default=plain, separators=(",", ":"))


class Store:
    """One named model's answers in a SQLite file. Each write is one transaction."""

    def __init__(self, path: str | os.PathLike[str], name: str) -> None:
        self._path = Path(path).expanduser().absolute()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
                db.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
                db.execute(
                    "CREATE TABLE answers (row TEXT PRIMARY KEY, score REAL NOT NULL) WITHOUT ROWID"
                )
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise ValueError(f"{self._path} is a database, but not an agency query cache.")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version != _FORMAT_VERSION:
                raise ValueError(
                    f"{self._path} has cache format {version}, and this release reads "
                    f"format {_FORMAT_VERSION}. Upgrade agency-incentives."
                )
            self._claim(db, "model", name)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # No connection is kept, so a Store can be sent to another process.
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.DatabaseError as error:
            raise ValueError(f"Cannot use {self._path} as a query cache: {error}.") from None

    def _claim(self, db: sqlite3.Connection, key: str, value: str) -> None:
        db.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", (key, value))
        held = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()[0]
        if held != value:
            raise ValueError(
                f"{self._path} holds answers for the {key} {held}, not {value}. Use another file."
            )

    def read(self, rows: pd.DataFrame) -> Array:
        """The stored scores, NaN where there is none."""
        with self._transaction() as db:
            self._claim(db, "columns", to_json(list(rows.columns)))
            query = "SELECT score FROM answers WHERE row = ?"
            found = [db.execute(query, (key,)).fetchone() for key in _keys(rows)]
        return np.array([hit[0] if hit else np.nan for hit in found])

    def write(self, rows: pd.DataFrame, scores: Array) -> None:
        with self._transaction() as db:
            answers = zip(_keys(rows), scores.tolist(), strict=True)
            db.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", answers)


def _keys(rows: pd.DataFrame) -> list[str]:
    # 3.0 is written as 3, so that a column read once as float and once as int hits the same rows.
    return [
        to_json(
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        )
        for row in plain_rows(rows)
    ]
