"""The `agency` command: choose the notebooks to run, their parameters and where results go."""

import argparse
import ast
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib

from agency._util.checks import optional_import, unknown
from agency.studies.data.paper_files import IS_CHECKOUT, ROOT
from agency.studies.reproduce import poster
from agency.studies.reproduce.running import INDEX, Run, run_all

_POSTER = "poster"
_FOLDERS = ["notebooks", "figures", "data/results"]  # that a run writes to
_USUAL_JOBS = 2  # so that one notebook works on its fits while the other draws
_INTERRUPTED = 130  # the exit status that shells give for Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _reproduce(argv)
    except KeyboardInterrupt:
        print("Interrupted. Notebooks that had not finished are as they were.", file=sys.stderr)
        return _INTERRUPTED


def _reproduce(argv: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="agency", description="Which actions does a decision model reward?"
    )
    command = parser.add_subparsers(required=True, metavar="reproduce").add_parser(
        "reproduce", help="run the paper's notebooks"
    )
    command.add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a name or number, or 'poster' for the poster's seven figures (default: all)",
    )
    command.add_argument(
        "--out", type=Path, metavar="DIR", help="default: the checkout for a full run, else ./out"
    )
    command.add_argument("--quick", action="store_true", help="use small sizes")
    command.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter",
    )
    command.add_argument(
        "--jobs",
        type=int,
        default=min(_USUAL_JOBS, joblib.cpu_count()),
        metavar="N",
        help="notebooks at once, which share out the cores (default: %(default)s)",
    )
    args = parser.parse_args(argv)
    try:
        optional_import("papermill", "agency reproduce")
        if args.jobs < 1:
            raise ValueError("--jobs must be at least 1.")
        chosen = _chosen(args.notebooks)
        parameters = _parameters(list(chosen), dict(args.p), args.quick)
        runs = [Run(path, parameters[path], is_whole) for path, is_whole in chosen.items()]
        out = _destination(args.out, altered=args.quick or bool(args.p))
    except (ImportError, OSError, ValueError) as error:
        command.error(str(error))
    return run_all(runs, out, args.jobs)


def _chosen(names: list[str]) -> dict[Path, bool]:
    """The notebooks to run, and for each whether to run all of it or only the poster's cells."""
    notebooks = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
    if not names:
        return dict.fromkeys(notebooks.values(), True)
    chosen = {}
    if _POSTER in names:
        chosen = {path: False for path in notebooks.values() if poster.has_cells(path)}
    for name in (Path(name).stem for name in names if name != _POSTER):
        found = [stem for stem in notebooks if name.zfill(2) in (stem, *stem.split("_", 1))]
        if not found:
            raise ValueError(unknown("notebook", name, [_POSTER, *notebooks]))
        chosen |= {notebooks[stem]: True for stem in found}
    return dict(sorted(chosen.items()))


def _parameters(
    notebooks: list[Path], given: dict[str, str], quick: bool
) -> dict[Path, dict[str, Any]]:
    """What to inject into each. A parameter's comment gives its quick value, as `(quick: 50)`."""
    import papermill

    declared = {path: papermill.inspect_notebook(str(path)) for path in notebooks}
    known = {name for parameters in declared.values() for name in parameters}
    if strangers := sorted(given.keys() - known):
        raise ValueError(unknown("parameter", strangers[0], sorted(known)))
    if re.search("[@?]", given.get("scorer_url", "")):
        raise ValueError(
            "scorer_url is stored in the notebook, so it may have no password or query. "
            "Put the credential in AGENCY_SCORER_TOKEN."
        )
    runs: dict[Path, dict[str, Any]] = {path: {} for path in notebooks}
    for path, parameters in declared.items():
        for name, parameter in parameters.items():
            kind = type(ast.literal_eval(parameter["default"]))
            small = re.search(r"\(quick: (.+)\)", parameter["help"])
            if (text := given.get(name, small[1] if quick and small else None)) is not None:
                try:
                    runs[path][name] = kind(text)
                except ValueError:
                    raise ValueError(
                        f"{name} takes a value like {parameter['default']}, not {text!r}."
                    ) from None
    return runs


def _destination(out: Path | None, altered: bool) -> Path:
    out = (out or (ROOT if IS_CHECKOUT and not altered else Path("out"))).expanduser().resolve()
    if (
        altered
        and (out / "pyproject.toml").exists()
        and (out / "notebooks" / f"{INDEX}.ipynb").exists()
    ):
        raise ValueError(
            "--quick and -p never overwrite the committed paper. Choose another --out."
        )
    for folder in (out / name for name in _FOLDERS):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for path in folder.iterdir():
                if path.is_file():
                    path.open("ab").close()
        except OSError as error:
            raise ValueError(f"Cannot write to {folder} ({error}). Choose another --out.") from None
    return out
