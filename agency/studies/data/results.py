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


def changes_path(table: Path) -> Path:
    """The file beside a table that lists its changed parameters. With none, there is no file."""
    return table.with_suffix(".changed.json")


def write_changes(table: Path, changed: Mapping[str, Any]) -> None:
    changes_path(table).unlink(missing_ok=True)
    if changed:
        changes_path(table).write_text(json.dumps(changed, default=str), encoding="utf-8")


def result(name: str) -> pd.DataFrame:
    """A saved table: this run's under `agency reproduce`, and otherwise the committed one."""
    path = Path(os.environ.get("AGENCY_RESULTS") or ROOT / "data" / "results", f"{name}.csv")
    if not path.exists():
        raise FileNotFoundError(
            f"{path.name} is missing. Run the other notebooks into the same --out first."
        )
    if changes_path(path).exists():
        CHANGES_READ[name] = json.loads(changes_path(path).read_bytes())
    return pd.read_csv(path)
