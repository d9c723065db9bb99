"""Record what a release offers, so that later ones can be held to it.

Run it with that release first on the path:

    PYTHONPATH=path/to/checkout python tests/released/record.py COMMIT
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import papermill

import agency as ag

HERE = Path(__file__).parent
# The manual promises agency.__all__ and agency.plots. Notebooks also show these in use.
WHOLE_MODULES = ("agency.plots", "agency.summary", "agency.studies")
OTHER_NAMES = {"QueryLimitError", "RemoteError", "Default", "Trained", "main"}
CACHED_ROWS = pd.DataFrame(
    {
        "whole": [1, -2, 2**60, 0],
        "real": [0.1, 3.0, np.nan, -1e-300],
        "text": ["a", "1", None, "é \"'"],
        "level": pd.Categorical(["low", "high", None, "low"]),
        "flag": [True, False, True, False],
        "date": pd.to_datetime(["2024-01-01 00:00", None, "2020-02-29 12:30", "1999-12-31 00:00"]),
        "list": [[1, 2], [], ["x"], [0.5]],
    }
)
CACHED_SCORES = [0.25, -1.5, 1 / 3, 7e22]


def parameters(function):
    """[name, kind, default] for each. A default that is an object is only marked as present."""

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, int | float | str | None) else "optional"

    return [
        [name, parameter.kind.name, default(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
        if not name.startswith("_")
    ]


def signatures():
    found = {}
    for about in pkgutil.walk_packages(ag.__path__, "agency."):
        if "._" in about.name:
            continue
        module, whole = importlib.import_module(about.name), about.name.startswith(WHOLE_MODULES)
        for name, thing in vars(module).items():
            if name.startswith("_") or not (whole or name in {*ag.__all__, *OTHER_NAMES}):
                continue
            if name.isupper() and whole:
                found[f"{about.name}:{name}"] = None
            elif getattr(thing, "__module__", None) == about.name and callable(thing):
                found |= described(f"{about.name}:{name}", thing)
    for name in ag.__all__:
        found |= described(f"agency:{name}", getattr(ag, name))
    return found


def described(path, thing):
    if not inspect.isclass(thing):
        return {path: parameters(thing)}
    methods = inspect.getmembers(thing, inspect.isfunction)
    return {path: None if issubclass(thing, Exception) else parameters(thing)} | {
        f"{path}.{name}": parameters(method)
        for name, method in methods
        if name[0] != "_" and not is_torchs(method)
    }


def is_torchs(method):
    """What a network only inherits changes with torch's version, and is no promise of ours."""
    return method.__module__.partition(".")[0] == "torch"


def record(commit):
    root = Path(ag.__file__).parents[1]
    pages = [root / "README.md", *sorted((root / "docs").glob("*.md"))]
    offered = {
        "signatures": signatures(),
        "notebooks": {
            path.name: list(papermill.inspect_notebook(str(path)))
            for path in sorted((root / "notebooks").glob("*.ipynb"))
        },
        "flags": re.findall(
            r'add_argument\(\s*"(--?\w+)"', (root / "agency/reproduce.py").read_text()
        ),
        "examples": {
            page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
            for page in pages
        },
    }
    sections = []
    for section, entries in offered.items():  # one entry to a line
        if isinstance(entries, dict):
            lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
            sections.append(f' "{section}": {{\n' + ",\n".join(lines) + "\n }")
        else:
            sections.append(f' "{section}": {json.dumps(entries)}')
    (HERE / f"{commit}.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")
    cache = HERE / f"{commit}.cache"
    ag.BlackBox(lambda rows: CACHED_SCORES, cache=cache, name="m")(CACHED_ROWS)


if __name__ == "__main__":
    record(sys.argv[1])
