"""Rows as JSON, in the form that both the cache file and a remote service get."""

import json
from typing import Any

import numpy as np
import pandas as pd


def plain_rows(rows: pd.DataFrame, missing: float | None = None) -> list[list[Any]]:
    """Cells as Python values, with floats at full precision and `missing` for a missing value."""
    return rows.astype(object).where(rows.notna(), missing).to_numpy().tolist()


def _as_json_value(cell: Any) -> Any:
    return cell.tolist() if isinstance(cell, np.generic | np.ndarray) else str(cell)


# One encoder serves every row, since `json.dumps` would build a new one for each.
to_json = json.JSONEncoder(default=_as_json_value, separators=(",", ":")).encode
