"""The tables that the notebooks have saved."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from agency.studies.data.paper_files import ROOT

CHANGES_READ: dict[str, dict[str, Any]] = {}
"""Each table that has been read and came from changed parameters, with those parameters."""

STORED_READ: set[str] = set()
"""Each table that `agency reproduce` had not made, so that the stored table was read instead."""

_STORED = ROOT / "data" / "results"


def changes_path(table: Path) -> Path:
    """The file beside a table that lists its changed parameters. With none, there is no file."""
    return table.with_suffix(".changed.json")


def write_changes(table: Path, changed: Mapping[str, Any]) -> None:
    """Record the changed parameters that produced a table, in place of any earlier record."""
    changes_path(table).unlink(missing_ok=True)
    if changed:
        changes_path(table).write_text(json.dumps(changed, default=str), encoding="utf-8")


def result(name: str) -> pd.DataFrame:
    """Read a table that a notebook has saved.

    Under `agency reproduce` it is the table in the output folder, if there is one. Otherwise it is
    the stored table, which comes with the package.

    Parameters
    ----------
    name : str
        The table's file in `data/results/`, without ".csv".

    Returns
    -------
    DataFrame
        The table.

    Raises
    ------
    FileNotFoundError
        If no notebook has saved a table of that name.
    """
    folder = Path(os.environ.get("AGENCY_RESULTS") or _STORED)
    path = folder / f"{name}.csv"
    if not path.exists():
        path = _STORED / path.name
        if not path.exists():
            raise FileNotFoundError(f"No notebook has saved a table called {name!r}.")
        STORED_READ.add(name)
    if changes_path(path).exists():
        CHANGES_READ[name] = json.loads(changes_path(path).read_bytes())
    return pd.read_csv(path)
