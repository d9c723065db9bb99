"""The part of the paper that draws the poster's seven figures.

A code cell is tagged "poster" if it draws one of those figures, or computes what such a cell needs.
`agency reproduce poster` runs those cells alone, so each figure is still drawn in one place.
"""

from pathlib import Path
from typing import Any

TAG = "poster"


def has_cells(path: Path) -> bool:
    """Whether the poster needs any cell of the notebook at this path."""
    import nbformat

    cells = nbformat.read(path, as_version=4).cells
    return any(TAG in cell.metadata.get("tags", []) for cell in cells)


def keep_cells(notebook: Any) -> None:
    """Remove all of a notebook's cells but its parameters and those that the poster needs."""
    needed = {"parameters", TAG}
    notebook.cells = [
        cell for cell in notebook.cells if needed.intersection(cell.metadata.get("tags", []))
    ]
